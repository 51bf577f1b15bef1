package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/version"
	"ready.io/readygate/pkg/gates"
)

const (
	handshakeTimeout = 2 * time.Second
	// A Dialer may first have to build a tunnel through the API server.
	tunnelTimeout = 5 * time.Second

	// A router answers 404 at once, so a slow answer need not be awaited.
	answerTimeout   = time.Second
	requestsTimeout = 4 * time.Second
	maxAnswerBytes  = 32 << 10
)

// Handshake sends no request. Errors keep their types from the Dialer, net and crypto/x509.
func (c *Cluster) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	conn, err := c.dialTLS(ctx, to, serverName, ca)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// FirstNotFound sends the requests in turn, on one connection if the server keeps it open. It reads little of each answer.
func (c *Cluster) FirstNotFound(ctx context.Context, to gates.Endpoint, serverName string, ca []byte, requests []gates.HookRequest) int {
	ctx, cancel := context.WithTimeout(ctx, requestsTimeout)
	defer cancel()
	transport := &http.Transport{
		DialTLSContext:         func(context.Context, string, string) (net.Conn, error) { return c.dialTLS(ctx, to, serverName, ca) },
		ResponseHeaderTimeout:  answerTimeout,
		MaxResponseHeaderBytes: maxAnswerBytes,
		MaxConnsPerHost:        1,
		DisableCompression:     true,
	}
	defer transport.CloseIdleConnections()
	return slices.IndexFunc(requests, func(r gates.HookRequest) bool {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, strings.NewReader(r.Body))
		if err != nil {
			return false
		}
		request.Header = http.Header{"Content-Type": {acceptJSON}, "Accept": {acceptJSON}, "User-Agent": {"readygate/" + version.Version}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)
		return response.StatusCode == http.StatusNotFound
	})
}

func (c *Cluster) dialTLS(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) (net.Conn, error) {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if len(ca) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("the CA bundle holds no PEM certificate")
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
		return nil, err
	}
	client := tls.Client(conn, config)

	ctx, cancelHandshake := context.WithTimeout(ctx, handshakeTimeout)
	defer cancelHandshake()
	if err := client.HandshakeContext(ctx); err != nil {
		_ = client.Close()
		return nil, err
	}
	return client, nil
}

func dialTCP(ctx context.Context, to gates.Endpoint) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.Address)
}
