package drivers_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/pkg/ready/drivers"
	"ready.io/readygate/test/loopback"
)

func TestASuiteThatPassesThemCanCheckAServer(t *testing.T) {
	server, listener := grpc.NewServer(), loopback.Listen(t)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	requirement := "grpc://" + listener.Addr().String()
	require.ErrorContains(t, ready.Wait(t.Context(), &rest.Config{}, requirement), "needs a driver")
	require.NoError(t, ready.Options{Drivers: drivers.All()}.Wait(t.Context(), &rest.Config{}, requirement))
}
