// Package loopback runs servers on free loopback ports until a test ends.
package loopback

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Listen opens a port that accepts nothing by itself.
func Listen(t testing.TB) net.Listener {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// Closed returns an address that refuses connections.
func Closed(t testing.TB) string {
	listener := Listen(t)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// TCP runs handle for each connection to the address it returns. The test's end waits for the handlers, so they may assert.
func TCP(t testing.TB, handle func(net.Conn)) string {
	var running sync.WaitGroup
	t.Cleanup(running.Wait) // runs after the listener's own cleanup
	listener := Listen(t)
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				handle(conn)
				_ = conn.Close()
			})
		}
	})
	return listener.Addr().String()
}

// Mute returns an address that reads everything and never answers.
func Mute(t testing.TB) string {
	return TCP(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
}

// Site answers its nth request, counted from 1, with 200 if up(n) and with 503 otherwise.
func Site(t testing.TB, up func(n int32) bool) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up(requests.Add(1)) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// HTTPS serves the handler, with httptest's certificate if config is nil. It logs nothing, as tests break handshakes on purpose.
func HTTPS(t testing.TB, handler http.Handler, config *tls.Config) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = config
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}
