package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	assert.NoError(t, generate(tools.Root(), true))
}

func TestCheckNoticesAChangedChart(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, chart), os.DirFS(filepath.Join(tools.Root(), chart))))
	require.NoError(t, generate(root, false))
	require.NoError(t, os.Remove(filepath.Join(root, chart, "templates", "service.yaml")))

	assert.ErrorContains(t, generate(root, true), "config/webhook/manifests.yaml is out of date")
}

func TestValuesThatWouldWeakenTheSchemaOrTheReferenceAreRefused(t *testing.T) {
	for source, problem := range map[string]string{
		"a:\n  b: 1":                "line 2: a.b: it needs a comment",
		"# A.\na: {}":               "needs a +values marker",
		"# A.\na: []":               "needs an +items marker",
		"# A.\na:":                  "the default must be",
		"# A.\n# +min=1\na: 1":      "unknown marker +min",
		"# A.\n# +minimum=no\na: 1": "invalid syntax",
		"- a":                       "must be a map",
	} {
		_, err := parseValues([]byte(source))
		assert.ErrorContains(t, err, problem, source)
	}
}
