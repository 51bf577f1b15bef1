// Package requests_test counts what readygate asks of a real API server, as the Go helper and as the injector.
package requests_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"ready.io/readygate/test/chart/release"
)

var server *release.Server

func TestMain(m *testing.M) {
	release.MaybeRunInjector()
	var err error
	server, err = release.StartServer()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = server.Stop() }()
	m.Run()
}

// meter is a proxy to the API server that notes each request as "METHOD PATH", or "WATCH PATH".
type meter struct {
	config *rest.Config
	// received is the size of all response bodies so far.
	received atomic.Int64
	front    *httptest.Server
	cut      atomic.Bool

	mu   sync.Mutex
	seen []string
}

// newMeter passes requests on with the given credentials.
func newMeter(t *testing.T, as *rest.Config) *meter {
	target, err := url.Parse(as.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(as)
	require.NoError(t, err)
	// Clients cut their requests short when they end.
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }

	m := &meter{}
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Body = countedBody{response.Body, &m.received}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if m.cut.Load() {
			panic(http.ErrAbortHandler)
		}
		m.note(request)
		// The API server can keep such a watch in one of its few seats for seconds, and then refuse it.
		if query := request.URL.Query(); query.Has("watch") && !query.Has("sendInitialEvents") && query.Get("resourceVersion") == "" {
			t.Errorf("a watch has no resource version: %s", request.URL)
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(front.Close)
	m.front = front
	m.config = &rest.Config{Host: front.URL}
	return m
}

// whileCut breaks every connection, and lets no new one through until do returns.
func (m *meter) whileCut(do func()) {
	m.cut.Store(true)
	defer m.cut.Store(false)
	m.front.CloseClientConnections()
	do()
}

type countedBody struct {
	io.ReadCloser
	total *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.total.Add(int64(n))
	return n, err
}

func (m *meter) note(request *http.Request) {
	verb := request.Method
	if request.URL.Query().Has("watch") {
		verb = "WATCH"
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen = append(m.seen, verb+" "+request.URL.Path)
}

// count returns how many requests so far match a regular expression.
func (m *meter) count(pattern string) (n int) {
	wanted := regexp.MustCompile(pattern)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, request := range m.seen {
		if wanted.MatchString(request) {
			n++
		}
	}
	return n
}

const accessReviews = "^POST .*subjectaccessreviews$"
