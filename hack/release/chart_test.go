package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
)

func TestHelmFindsThePushedChartByThePrintedArguments(t *testing.T) {
	for _, name := range []string{"helm", "helm3"} {
		t.Run(name, func(t *testing.T) {
			helm, err := tools.Path(name)
			require.NoError(t, err)
			for _, variable := range []string{"DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"} {
				t.Setenv(variable, t.TempDir())
			}
			server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
			defer server.Close()
			target := server.Listener.Addr().String() + "/team"

			chart, err := pushChart(t.Context(), helm, target)
			require.NoError(t, err)

			assert.Equal(t, "oci://"+target+"/readygate/charts/readygate", chart[0])
			out, err := exec.CommandContext(t.Context(), helm, append([]string{"template", "readygate"}, chart...)...).CombinedOutput()
			require.NoError(t, err, string(out))
			assert.Contains(t, string(out), "kind: MutatingWebhookConfiguration")
			assert.Contains(t, string(out), `image: "`+target+"/readygate/injector:")
			assert.NotContains(t, string(out), "local.test")
		})
	}
}

func TestALocalRegistryWithTLSIsNotReachedByPlainHTTP(t *testing.T) {
	server := httptest.NewTLSServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	original := remote.DefaultTransport
	remote.DefaultTransport = server.Client().Transport
	defer func() { remote.DefaultTransport = original }()

	flags, err := connectionFlags(t.Context(), server.Listener.Addr().String()+"/team")

	require.NoError(t, err)
	assert.Empty(t, flags)
}
