package lagging

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/pkg/gates"
)

type found struct {
	some, all bool
}

func foundBy(t *testing.T, reader gates.Reader) found {
	servers := reader.APIServers(t.Context())
	return found{some: len(servers.Each) > 0, all: !servers.Incomplete}
}

// perRequest is a proxy that ends TLS, speaks HTTP/2, and sends requests to the two servers in turn. Those for
// the paths in alike all go to the first.
func perRequest(t *testing.T, alike ...string) *rest.Config {
	transport, err := rest.TransportFor(first.Config)
	require.NoError(t, err)
	backends := []string{firstAddress(t), second.Address}
	var turn atomic.Int64
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			backend := backends[0]
			if !slices.Contains(alike, r.In.URL.Path) {
				backend = backends[turn.Add(1)%2]
			}
			r.SetURL(&url.URL{Scheme: "https", Host: backend})
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	return &rest.Config{Host: proxy.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

func TestServersAreFoundBehindOneAddressOrKnownToBeMissing(t *testing.T) {
	admin, _ := balanced(t, first.Config)
	user, _ := balanced(t, first.As("may-read-no-leases"))
	withoutHTTP2, _ := balanced(t, first.Config)
	withoutHTTP2.NextProtos = []string{"http/1.1"}
	for name, c := range map[string]struct {
		cfg  *rest.Config
		want found
	}{
		"a balancer of connections":           {admin, found{some: true, all: true}},
		"a user who cannot count them":        {user, found{some: true}},
		"an address that leads to one server": {first.Config, found{some: true}},
		"a balancer of requests":              {perRequest(t), found{}},
		"a connection for each request":       {withoutHTTP2, found{}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, foundBy(t, connect(t, c.cfg))) })
	}
}

func TestAServerThatHasGoneIsNotReplacedByAnother(t *testing.T) {
	cfg, balancer := balanced(t, first.Config)
	live := connect(t, cfg)
	before := live.APIServers(t.Context())
	require.Len(t, before.Each, 2)

	balancer.Remove(second.Address)

	require.Eventually(t, func() bool { return foundBy(t, live) == found{some: true} }, patience, tick)
	answering := slices.DeleteFunc(before.Each, func(server gates.APIServer) bool {
		_, err := server.Discover(t.Context(), coreV1)
		return err != nil
	})
	assert.Len(t, answering, 1, "a new connection could lead anywhere")
}

// An address that leads to one of two servers is searched again at every count, for as long as the injector runs.
func TestTheClientsOfClosedConnectionsAreFreed(t *testing.T) {
	type tracked struct{ http.RoundTripper }
	var made, freed atomic.Int64
	cfg := rest.CopyConfig(first.Config)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper {
		made.Add(1)
		transport := &tracked{next}
		runtime.AddCleanup(transport, func(freed *atomic.Int64) { freed.Add(1) }, &freed)
		return transport
	})
	live := connect(t, cfg)

	inUse := 1 + int64(len(live.APIServers(t.Context()).Each))

	require.Greater(t, made.Load(), inUse)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		runtime.GC()
		assert.Equal(c, made.Load()-inUse, freed.Load())
	}, patience, tick)
	runtime.KeepAlive(live)
}

func TestALeaseThatIsNoLongerRenewedDoesNotCount(t *testing.T) {
	leases := first.Clientset.CoordinationV1().Leases(metav1.NamespaceSystem)
	renew := func(at time.Time) {
		lease, err := leases.Get(t.Context(), "apiserver-second", metav1.GetOptions{})
		require.NoError(t, err)
		lease.Spec.RenewTime = &metav1.MicroTime{Time: at}
		_, err = leases.Update(t.Context(), lease, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
	renew(time.Now().Add(-time.Minute))
	defer renew(time.Now().Add(time.Hour))

	assert.Equal(t, found{all: true}, foundBy(t, connect(t, first.Config)), "one server, and so no delay")
}
