package gates_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

// network leads made-up addresses to servers on loopback, which an
// EndpointSlice may not name. It dials nothing else.
type network struct {
	routes sync.Map // an address, to a loopback address or an error
	dials  atomic.Int32
}

func (n *network) route(address string, to any) { n.routes.Store(address, to) }

func (n *network) dial(ctx context.Context, to gates.Endpoint) (net.Conn, error) {
	n.dials.Add(1)
	route, _ := n.routes.Load(to.Address)
	switch route := route.(type) {
	case string:
		return new(net.Dialer).DialContext(ctx, "tcp", route)
	case error:
		return nil, route
	}
	return nil, fmt.Errorf("dial %s: %w", to.Address, syscall.ECONNREFUSED)
}

type authority struct{ *tls.Certificate }

func newAuthority(t testing.TB) authority { return authority{pki.CA(t, -72*time.Hour, 72*time.Hour)} }

func (a authority) bundle() string { return pki.Bundle(a.Leaf) }

// serve starts a server that answers at every path, and whose certificate is good for a day either side of now+shift.
func (a authority) serve(t testing.TB, name string, shift time.Duration) string {
	return a.serveWith(t, name, shift, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

func (a authority) serveWith(t testing.TB, name string, shift time.Duration, handler http.Handler) string {
	leaf := pki.Leaf(t, a.Certificate, name, shift-24*time.Hour, shift+24*time.Hour)
	return loopback.HTTPS(t, handler, &tls.Config{Certificates: []tls.Certificate{*leaf}}).Listener.Addr().String()
}
