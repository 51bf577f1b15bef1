package gates_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/gates"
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

type authority struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

func newAuthority(t testing.TB) authority {
	return sign(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		NotBefore: time.Now().Add(-72 * time.Hour), NotAfter: time.Now().Add(72 * time.Hour),
	})
}

func sign(t testing.TB, by *authority, template *x509.Certificate) authority {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	if by == nil {
		by = &authority{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, by.Certificate, key.Public(), by.key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return authority{certificate, key}
}

func (a authority) bundle() string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.Raw}))
}

// serve starts a TLS server whose certificate is good for a day either side of
// now+shift. The test fails if the server is sent a request.
func (a authority) serve(t testing.TB, name string, shift time.Duration) string {
	leaf := sign(t, &a, &x509.Certificate{
		DNSNames: []string{name}, NotBefore: time.Now().Add(shift - 24*time.Hour), NotAfter: time.Now().Add(shift + 24*time.Hour),
	})
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: leaf.key}}}
	return listen(t, func(conn net.Conn) {
		request, _ := io.ReadAll(tls.Server(conn, config))
		assert.Empty(t, request)
	})
}

func listen(t testing.TB, handle func(net.Conn)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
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
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		running.Wait()
	})
	return listener.Addr().String()
}
