package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"ready.io/readygate/pkg/gates"
)

const (
	handshakeTimeout = 2 * time.Second
	// A Dialer may first have to build a tunnel through the API server.
	tunnelTimeout = 5 * time.Second
)

// Handshake sends no request, because some webhooks panic on an empty one.
// Errors keep their types from the Dialer, net and crypto/x509.
func (c *Cluster) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if len(ca) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return errors.New("the CA bundle holds no PEM certificate")
		}
	}

	dial, budget := c.dial, tunnelTimeout+handshakeTimeout
	if dial == nil {
		dial, budget = dialTCP, handshakeTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	conn, err := dial(ctx, to)
	if err != nil {
		return err
	}
	client := tls.Client(conn, config)
	defer func() { _ = client.Close() }()

	ctx, cancelHandshake := context.WithTimeout(ctx, handshakeTimeout)
	defer cancelHandshake()
	return client.HandshakeContext(ctx)
}

func dialTCP(ctx context.Context, to gates.Endpoint) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.Address)
}
