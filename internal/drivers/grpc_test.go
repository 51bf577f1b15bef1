//go:build linux

package drivers_test

import (
	"context"
	"net"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"ready.io/readygate/test/loopback"
)

func serveGRPC(t *testing.T, reporter *health.Server, options ...grpc.ServerOption) (address string) {
	server, listener := grpc.NewServer(options...), loopback.Listen(t)
	if reporter != nil {
		grpc_health_v1.RegisterHealthServer(server, reporter)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestGRPC(t *testing.T) {
	t.Parallel()
	reporter := health.NewServer()
	reporter.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	server := "grpc://" + serveGRPC(t, reporter)
	expect(t, map[string]string{server: "NotServing", server + "/shop.Cart": "ServiceNotFound", "grpc://" + serveGRPC(t, nil): "NoHealthService"})
	reporter.SetServingStatus("shop.Cart", grpc_health_v1.HealthCheckResponse_SERVING)
	expect(t, map[string]string{server: "NotServing", server + "/shop.Cart": ready})
	reporter.Resume()
	expect(t, map[string]string{server: ready, server + " tls=true": "NotTLS"})
}

func TestGRPCWithTLSAndAToken(t *testing.T) {
	t.Parallel()
	id := newIdentity(t, inTempDir(t))
	guard := func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		if given := metadata.ValueFromIncomingContext(ctx, "token-bin"); !slices.Contains(given, password) {
			return nil, status.Errorf(codes.Unauthenticated, "%s is no token", given)
		}
		return next(ctx, request)
	}
	_, port, _ := net.SplitHostPort(serveGRPC(t, health.NewServer(), grpc.Creds(credentials.NewServerTLSFromCert(&id.certificate)), grpc.UnaryInterceptor(guard)))
	server := "grpcs://localhost:" + port
	expect(t, map[string]string{
		server: "CertificateUntrusted",
		server + " ca=" + id.ca + ` header="Token-Bin: $(WRONG)"`:    "LoginRefused",
		server + " ca=" + id.ca + ` header="Token-Bin: $(PASSWORD)"`: ready,
	})
}
