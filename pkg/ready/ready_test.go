package ready_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/test/apiserver"
)

var (
	server *apiserver.Server
	cfg    *rest.Config
)

func TestMain(m *testing.M) {
	apiserver.Main(&server, func() int {
		cfg = server.Config
		return m.Run()
	})
}

func TestErrorListsTheBlockersUntilTheyHold(t *testing.T) {
	options := ready.Options{Namespace: server.Namespace(t), StableFor: 50 * time.Millisecond}
	requirements := []string{"configmap:a", "object:serviceaccounts/default exists=true", "configmap:b"}

	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := options.Wait(brief, cfg, requirements...)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Regexp(t, "(?s)^not ready: context deadline exceeded\nwaiting  configmap:a: .*\nwaiting  configmap:b: ", err.Error())

	done := make(chan error)
	go func() { done <- options.Wait(t.Context(), cfg, requirements...) }()
	for _, name := range []string{"a", "b"} {
		require.NoError(t, server.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: name}}))
	}
	require.NoError(t, <-done)
}

func TestBadInputEndsAtOnce(t *testing.T) {
	require.ErrorContains(t, ready.Wait(t.Context(), cfg, "servcie:db"), "service")
	require.ErrorContains(t, ready.Wait(t.Context(), cfg), "no requirement is given")
	require.ErrorContains(t, ready.Wait(t.Context(), cfg, "redis://127.0.0.1"), "set Options.Drivers")
	require.ErrorContains(t, ready.Wait(t.Context(), nil, "crd:a"), "rest.Config is nil")
	require.ErrorContains(t, ready.Wait(t.Context(), &rest.Config{Host: "https://127.0.0.1:1"}, "crd:a"), "cannot reach the cluster")
}

// cutOnce cuts the answer to the first dry run short, as the end of a wait does to any that are under way.
type cutOnce struct {
	http.RoundTripper

	cut *atomic.Bool
}

func (c cutOnce) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Has("dryRun") && c.cut.CompareAndSwap(false, true) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(iotest.ErrReader(context.Canceled))}, nil
	}
	return c.RoundTripper.RoundTrip(r)
}

func TestOnlyALoggerInTheContextHearsFromClientGo(t *testing.T) {
	var global, own atomic.Int32
	counting := func(lines *atomic.Int32) logr.Logger {
		return funcr.New(func(string, string) { lines.Add(1) }, funcr.Options{})
	}
	klog.SetLogger(counting(&global))
	defer klog.ClearLogger()
	file := filepath.Join(t.TempDir(), "a.yaml")
	require.NoError(t, os.WriteFile(file, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"), 0o600))

	for _, ctx := range []context.Context{t.Context(), logr.NewContext(t.Context(), counting(&own))} {
		var cut atomic.Bool
		cutting := rest.CopyConfig(cfg)
		cutting.Wrap(func(next http.RoundTripper) http.RoundTripper { return cutOnce{next, &cut} })
		require.NoError(t, ready.Wait(ctx, cutting, "dryrun:"+file))
		require.True(t, cut.Load())
	}
	assert.Zero(t, global.Load())
	assert.Positive(t, own.Load())
}

func TestNoDriverIsLinked(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../../cmd/injector").Output()
	require.NoError(t, err)
	require.Contains(t, string(imports), "internal/netcheck")
	assert.NotRegexp(t, "internal/drivers|pgx|mysql|redigo|mongo|amqp|franz-go|golang.org/grpc", string(imports))
}
