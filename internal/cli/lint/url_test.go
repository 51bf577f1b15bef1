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
