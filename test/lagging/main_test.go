// Package lagging tests the checks against two real API servers on one etcd, of which the second lags.
package lagging

import (
	"context"
	"log"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/relay"
)

var (
	first  *apiserver.Server
	second *apiserver.Second
)

func TestMain(m *testing.M) {
	apiserver.Main(&first, func() int {
		var err error
		second, err = first.StartSecond(context.Background())
		if err != nil {
			log.Print(err)
			return 1
		}
		defer func() { _ = second.Stop() }()
		return m.Run()
	})
}

func firstAddress(t *testing.T) string {
	address, err := url.Parse(first.Config.Host)
	require.NoError(t, err)
	return address.Host
}

func at(cfg *rest.Config, address string) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.Host = "https://" + address
	return cfg
}

// balanced puts both servers behind one address. The first connection goes to the first server.
func balanced(t *testing.T, cfg *rest.Config) (*rest.Config, *relay.Balancer) {
	listener, balancer := loopback.Listen(t), relay.NewBalancer(t.Context(), second.Address, firstAddress(t))
	go func() { _ = balancer.Serve(listener) }()
	return at(cfg, listener.Addr().String()), balancer
}

// connect opens the cluster's usual connection, so that no other request can take its turn at a balancer.
func connect(t *testing.T, cfg *rest.Config) *cluster.Cluster {
	live, err := cluster.New(cfg, nil)
	require.NoError(t, err)
	_, err = live.Discover(t.Context(), coreV1)
	require.NoError(t, err)
	return live
}

// freezeSecond keeps every change from the second server, until the result is called or the test ends.
func freezeSecond(t *testing.T) (thaw func()) {
	second.Etcd.SetLag(time.Hour)
	thaw = func() { second.Etcd.SetLag(0) }
	t.Cleanup(thaw)
	return thaw
}
