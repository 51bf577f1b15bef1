package injector

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"
)

func TestCommandLine(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for args, want := range map[string]struct {
		code int
		text string
	}{
		"--version":                           {0, "readygate injector dev"},
		"--help":                              {0, "injector verify"},
		"uninstalled":                         {exitFailed, "kubectl ready release"},
		"verify --help":                       {0, "-timeout"},
		"":                                    {exitUsage, "--gate-image is required"},
		"verfy":                               {exitUsage, `unexpected argument "verfy"`},
		"--gate-image=g --tls-mode=manual":    {exitUsage, "use self-managed or cert-manager"},
		"--gate-image=g --default-timeout=x":  {exitUsage, "-default-timeout"},
		"--gate-image=g --gate-pull-policy=a": {exitUsage, "use Always, IfNotPresent or Never"},
		"--gate-image=g --http-port=9443":     {exitUsage, "two different ports"},
		"verify":                              {exitFailed, "pass --kubeconfig"},
	} {
		var output bytes.Buffer
		assert.Equal(t, want.code, Main(t.Context(), strings.Fields(args), &output, &output), args)
		assert.Contains(t, output.String(), want.text, args)
	}
}

func TestARefusedCertificateIsLoggedOnceAndAProbeNever(t *testing.T) {
	var output bytes.Buffer
	sink := &httpErrors{log: newLogger(&output, slog.LevelInfo), rejections: rate.Sometimes{Interval: time.Hour}}
	for _, line := range []string{
		"http: TLS handshake error from 127.0.0.1:1: EOF",
		"http: TLS handshake error from 127.0.0.1:2: remote error: tls: bad certificate",
		"http: TLS handshake error from 127.0.0.1:3: remote error: tls: bad certificate",
		"http: panic serving 127.0.0.1:4",
	} {
		_, _ = sink.Write([]byte(line + "\n"))
	}
	assert.Regexp(t, `^\{.*127.0.0.1:2.*\}\n\{.*127.0.0.1:4.*\}\n$`, output.String())
}

func TestADrainingServerAnswersButAsksForANewConnection(t *testing.T) {
	server := newWebhookServer("127.0.0.1", 0, nil)
	server.Register("/hook", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	call := func() string {
		response := httptest.NewRecorder()
		server.WebhookMux().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/hook", nil))
		assert.Equal(t, http.StatusAccepted, response.Code)
		return response.Header().Get("Connection")
	}
	assert.Empty(t, call())

	server.drain(0)

	assert.Equal(t, "close", call())
	assert.ErrorContains(t, server.ready(), "shutting down")
}
