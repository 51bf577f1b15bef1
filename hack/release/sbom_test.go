package main

import (
	"debug/buildinfo"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
)

func TestAnImageHasItsLabelsAndItsSBOMListsEveryModule(t *testing.T) {
	options := images.Options{Origin: images.Origin{URL: "https://git.example.com/readygate", Revision: "abc123"}}
	built, err := images.Of(t.Context(), []string{"gate"}, options)
	require.NoError(t, err)
	version, err := images.Version()
	require.NoError(t, err)
	config, err := built[0].ConfigFile()
	require.NoError(t, err)
	assert.Subset(t, config.Config.Labels, map[string]string{
		"org.opencontainers.image.title":    "readygate gate",
		"org.opencontainers.image.version":  version,
		"org.opencontainers.image.source":   "https://git.example.com/readygate",
		"org.opencontainers.image.revision": "abc123",
	})
	dist := t.TempDir()

	require.NoError(t, writeSBOM(t.Context(), dist, built[0]))

	text, err := os.ReadFile(filepath.Join(dist, "readygate-gate-"+version+"-linux-"+runtime.GOARCH+".spdx.json"))
	require.NoError(t, err)
	var sbom struct {
		Packages []struct{ Name, VersionInfo string }
	}
	require.NoError(t, json.Unmarshal(text, &sbom))
	listed := map[string]string{}
	for _, p := range sbom.Packages {
		listed[p.Name] = p.VersionInfo
	}
	program, err := images.GoBuild(t.Context(), "./cmd/gate", options)
	require.NoError(t, err)
	linked, err := buildinfo.ReadFile(program)
	require.NoError(t, err)
	require.NotEmpty(t, linked.Deps)
	for _, module := range linked.Deps {
		assert.Equal(t, module.Version, listed[module.Path], module.Path)
	}
	assert.Equal(t, linked.GoVersion, listed["stdlib"])
	assert.Equal(t, version, listed["readygate/gate"])
}

// `make test-dockerfile` compares the images themselves, but is too slow for CI.
func TestTheDockerfileHasTheLabelsOfARelease(t *testing.T) {
	dockerfile, err := os.ReadFile(filepath.Join(tools.Root(), "Dockerfile"))
	require.NoError(t, err)
	version, err := images.Version()
	require.NoError(t, err)
	for _, program := range images.Programs {
		for name, value := range images.Labels(program, version, images.Origin{}) {
			assert.Contains(t, string(dockerfile), name+`="`+value+`"`)
		}
	}
}
