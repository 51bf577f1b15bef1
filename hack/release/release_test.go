package main

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/images"
)

func TestPushGivesEachProcessorItsOwnImageUnderOneTag(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	var all []images.Image
	for _, arch := range []string{"amd64", "arm64"} {
		for _, program := range []string{"injector", "gate"} {
			image, err := images.New(images.Registry+"/readygate/"+program+":1.2.3", v1.Config{}, images.Options{Arch: arch, Release: true},
				images.File{Path: "/" + program, Mode: 0o755, Data: []byte(arch)})
			require.NoError(t, err)
			all = append(all, image)
		}
	}
	target, err := images.CleanRegistry(" " + server.URL + "/team/ ")
	require.NoError(t, err)

	require.NoError(t, push(t.Context(), target, all))

	for _, image := range all {
		config, err := image.ConfigFile()
		require.NoError(t, err)
		ref, err := name.NewTag(server.Listener.Addr().String() + "/team" + image.Tag[len(images.Registry):])
		require.NoError(t, err)
		pulled, err := remote.Image(ref, remote.WithPlatform(*config.Platform()))
		require.NoError(t, err)
		require.NoError(t, validate.Image(pulled))
		pulledConfig, err := pulled.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, config.RootFS, pulledConfig.RootFS)
	}
}

func TestBadRegistryOrPlatformIsRefusedBeforeAnyBuild(t *testing.T) {
	for _, bad := range []string{"", "team", "registry.example.com/Team", "registry.example.com/a b"} {
		_, err := images.CleanRegistry(bad)
		assert.ErrorContains(t, err, "as in registry.example.com/team", bad)
	}
	_, err := parsePlatforms("linux/amd64,linux/x86")
	assert.ErrorContains(t, err, `"linux/x86"; choose among linux/amd64`)
	platforms, err := parsePlatforms("Linux/AMD64, linux/amd64 ,")
	require.NoError(t, err)
	assert.Equal(t, []images.Options{{OS: "linux", Arch: "amd64", Release: true}}, platforms)
}

func TestDownloadURLIsTakenAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "https://example.com/readygate/v1.2.3",
		" https://dl.example.com/team/ ": "https://dl.example.com/team",
	} {
		got, err := downloadURL(text, "1.2.3")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, bad := range []string{"dl.example.com/team", "oci://dl.example.com", "https://", "https://dl.example.com/?v=1"} {
		_, err := downloadURL(bad, "1.2.3")
		assert.ErrorContains(t, err, "give one like https://", bad)
	}
}
