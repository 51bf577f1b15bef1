package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReleaseComesFromHistoryWhichAShallowCloneLacks(t *testing.T) {
	require.NoError(t, System(t.Context(), "git"))
	t.Setenv("READYGATE_CACHE", filepath.Join(t.TempDir(), "cache"))
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	full, shallow := t.TempDir(), t.TempDir()
	git := func(args ...string) string {
		out, err := run(t.Context(), nil, "git", append([]string{"-C", full, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}
	const chart = "charts/readygate/Chart.yaml"
	git("init")
	require.NoError(t, os.MkdirAll(filepath.Join(full, filepath.Dir(chart)), 0o755))
	for _, version := range []string{"1.0.0", "2.0.0"} {
		require.NoError(t, os.WriteFile(filepath.Join(full, chart), []byte(`appVersion: "`+version+`"`), 0o644))
		git("add", ".")
		git("commit", "-m", version)
	}
	git("clone", "--depth=1", "file://"+full, shallow)
	first := git("rev-parse", "HEAD~")

	for range 2 { // the second comes from the cache
		sources, err := export(t.Context(), full, first)
		require.NoError(t, err)
		text, err := os.ReadFile(filepath.Join(sources, chart))
		require.NoError(t, err)
		assert.Equal(t, `appVersion: "1.0.0-`+first[:7]+`"`, string(text))
	}

	_, err := export(t.Context(), shallow, first)
	assert.ErrorContains(t, err, "git fetch --unshallow")
}
