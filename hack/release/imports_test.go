package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
)

// A change made for a test must not be able to change what ships.
func TestReleaseCodeImportsNothingFromTest(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f",
		`{{range .Imports}}{{$.ImportPath}} imports {{.}}{{"\n"}}{{end}}`,
		"./cmd/...", "./hack/release", "./hack/generate", "./hack/roots")
	cmd.Dir = tools.Root()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	require.Contains(t, string(out), "hack/release imports ready.io/readygate/hack/images\n")

	for line := range strings.Lines(string(out)) {
		assert.NotContains(t, line, " imports ready.io/readygate/test/", "move what both need under hack/")
	}
}
