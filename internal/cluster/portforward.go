package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	upgraded "k8s.io/apimachinery/pkg/util/httpstream" //nolint:staticcheck // spdy.Upgrader has this type in its signature.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
)

// PortForward reaches pods through the API server, since the caller is usually outside their network.
func PortForward(cfg *rest.Config) Dialer {
	return func(ctx context.Context, to gates.Endpoint) (net.Conn, error) {
		name, _, _ := net.SplitHostPort(to.Address)
		switch {
		case to.Pod != "":
			return forward(ctx, cfg, to)
		case to.Service != "":
			return nil, fmt.Errorf("port-forward does not go through a Service: %w", gates.ErrNoRoute)
		case netcheck.IsLoopback(name) && !onThisMachine(cfg):
			return nil, fmt.Errorf("the API server's loopback is not ours: %w", gates.ErrNoRoute)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", to.Address)
	}
}

// onThisMachine is true of a test suite's API server, whose webhooks listen beside it.
func onThisMachine(cfg *rest.Config) bool {
	server, _, err := rest.DefaultServerUrlFor(cfg)
	return err == nil && netcheck.IsLoopback(server.Hostname())
}

// forward gives up when ctx ends, which client-go's dialers cannot do by themselves.
func forward(ctx context.Context, cfg *rest.Config, to gates.Endpoint) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	done := make(chan outcome)
	go func() {
		conn, err := openTunnel(ctx, cfg, to)
		select {
		case done <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case result := <-done:
		return result.conn, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func openTunnel(ctx context.Context, cfg *rest.Config, to gates.Endpoint) (net.Conn, error) {
	_, port, err := net.SplitHostPort(to.Address)
	if err != nil {
		return nil, err
	}
	dialer, err := upgradeDialer(cfg, to)
	if err != nil {
		return nil, err
	}
	session, _, err := dialer.Dial(portforward.PortForwardProtocolV1Name)
	if apierrors.IsForbidden(err) {
		return nil, err
	}
	if err != nil {
		// Not wrapped: a refusal by the API server or the kubelet must not read as the pod's.
		return nil, errors.New("port-forward failed: " + err.Error())
	}
	stop := context.AfterFunc(ctx, func() { _ = session.Close() })
	defer stop()
	conn, err := newTunnel(session, port)
	if err != nil {
		_ = session.Close()
		return nil, fmt.Errorf("port-forward failed: %w", err)
	}
	return conn, nil
}

// upgradeDialer tries WebSocket and then SPDY, as kubectl does.
func upgradeDialer(cfg *rest.Config, to gates.Endpoint) (httpstream.Dialer, error) {
	server, _, err := rest.DefaultServerUrlFor(cfg)
	if err != nil {
		return nil, err
	}
	address := server.JoinPath("api/v1/namespaces", url.PathEscape(to.Namespace), "pods", url.PathEscape(to.Pod), "portforward")
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, cfg)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(cfg)
	if err != nil {
		return nil, err
	}
	legacy := spdy.NewDialerForStreaming(typedForbidden{upgrader}, &http.Client{Transport: transport}, http.MethodPost, address)
	return portforward.NewFallbackDialerForStreaming(websocket, legacy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}), nil
}

// typedForbidden returns the API server's Forbidden as a status error, which the SPDY upgrader flattens to text.
type typedForbidden struct{ spdy.Upgrader }

func (u typedForbidden) NewConnection(response *http.Response) (upgraded.Connection, error) {
	if response.StatusCode != http.StatusForbidden {
		return u.Upgrader.NewConnection(response)
	}
	status := metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: "port-forward is forbidden"}
	// A proxy's refusal is not a Status, and keeps the message above.
	_ = json.NewDecoder(io.LimitReader(response.Body, maxErrorBytes)).Decode(&status)
	return nil, &apierrors.StatusError{ErrStatus: status}
}
