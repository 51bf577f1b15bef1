package lint_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAURLThatEndsInItsQuery(t *testing.T) {
	report := mustRun(t, `apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    ready.io/requires: http://web/?a=b,service:db
    ready.io/mode: scheduling
spec: {nodeName: node, containers: []}`)
	require.Equal(t, []string{"6:24 warning URLSplit Pod/web", "7:5 warning ModeChanged Pod/web"}, summary(report))
}

func TestACommentInAValueWhoseLinesAreJoined(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    ready.io/requires: "
	for _, lines := range []string{"\n      service:a # why\n      service:b\n\n      service:c", "\n      service:a # why\n      service: b", "\n      service:a # not service:b\n\n      service:c"} {
		assertFindings(t, []string{"warning CommentHidesRequirement"}, pod+">"+lines)
		assertFindings(t, nil, pod+"|"+lines)
	}
}
