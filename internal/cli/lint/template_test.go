package lint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// All of these pods can start, so none may fail lint that passed it before.
func TestAdmissionWarningsAreNotes(t *testing.T) {
	const mounts = "containers: [{name: app, volumeMounts: [{name: v}]}], volumes: [{name: v, secret: {secretName: db}}]"
	note := []string{"4:5 note AdmissionWarning Pod"}
	for name, c := range map[string]struct {
		requires, metadata, spec string
		want                     []string
	}{
		"mesh by label":      {"tcp:db:5432", "  labels: {sidecar.istio.io/inject: 'true'}", "", note},
		"mesh by annotation": {"tcp:db:5432", "    linkerd.io/inject: enabled", "", note},
		"host network":       {"tcp:db:5432", "    linkerd.io/inject: enabled", "hostNetwork: true", nil},
		"injected by hand":   {"http://api/", "", "initContainers: [{name: istio-validation}], containers: [{name: istio-proxy}]", note},
		"mount in init mode": {"secret:shop/db", "    ready.io/mode: init", mounts, note},
		"another namespace":  {"secret:other/db", "    ready.io/mode: init", mounts, nil},
		"mount and nodeName": {"secret:db", "    ready.io/mode: scheduling", "nodeName: one, " + mounts, append(note, "5:5 warning ModeChanged Pod")},
	} {
		text := "kind: Pod\nmetadata:\n  annotations:\n    ready.io/requires: " + c.requires + "\n" + c.metadata + "\nspec: {" + c.spec + "}"
		assert.Equal(t, c.want, summary(mustRun(t, text)), name)
	}
}
