package cluster

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

const (
	// censusLifetime is how long the number of API servers is taken to stay the same.
	censusLifetime = 30 * time.Second
	// silentLease is the age at which a server's Lease stops counting. It is renewed every 10 s, and outlives its server by an hour.
	silentLease   = 45 * time.Second
	identityLabel = "apiserver.kubernetes.io/identity=kube-apiserver"

	// searchTimeout bounds each round of new connections.
	searchTimeout = 2 * time.Second
	// sampleSize is the number of connections that are kept while not every server is known to have one. Servers that
	// cannot be told apart are then asked by chance.
	sampleSize = 6
)

// connectionsPerServer are opened in each round of a search. A balancer that picks at random hides one of three
// servers from them all once in 500 searches, and that server is then given time in place of being asked.
var connectionsPerServer = []int{2, 4}

// census is what was last found out about the API servers.
type census struct {
	servers    []*pinned
	incomplete bool
	at         time.Time
}

// APIServers counts the API servers and, if there are several, keeps a connection to each that it can find behind
// the cluster's one address. It dials no other address.
func (c *Cluster) APIServers(ctx context.Context) gates.APIServers {
	found, err := c.censuses.do(ctx, struct{}{}, func(ctx context.Context) (census, error) {
		if time.Since(c.census.at) < censusLifetime && !slices.ContainsFunc(c.census.servers, (*pinned).isLost) {
			return c.census, nil
		}
		count, certain, err := c.countServers(ctx)
		if err != nil {
			return census{}, err
		}
		c.census = c.findServers(context.WithoutCancel(ctx), count, certain)
		return c.census, nil
	})
	servers := gates.APIServers{Incomplete: found.incomplete || err != nil}
	for _, server := range found.servers {
		servers.Each = append(servers.Each, server)
	}
	return servers
}

// countServers is certain only if it finds the servers' Leases. The kubernetes Service lists servers that have no
// Lease, but its one endpoint may be a load balancer.
func (c *Cluster) countServers(ctx context.Context) (count int, certain bool, _ error) {
	var slice discoveryv1.EndpointSlice
	var reading sync.WaitGroup
	reading.Go(func() {
		_ = c.Get(ctx, gates.EndpointSlices.Ref(metav1.NamespaceDefault, "kubernetes").Objects(), &slice)
	})
	var leases coordinationv1.LeaseList
	identities := gates.Objects{Resource: coordinationv1.SchemeGroupVersion.WithResource("leases"), Namespace: metav1.NamespaceSystem}
	err := fetch(ctx, c.request(http.MethodGet, identities).Param("labelSelector", identityLabel), &leases)
	reading.Wait()
	if apierrors.IsForbidden(err) {
		return len(slice.Endpoints), false, nil
	}
	for _, lease := range leases.Items {
		if renewed := lease.Spec.RenewTime; renewed != nil && gates.Age(c, renewed.Time) < silentLease {
			count++
		}
	}
	return max(count, len(slice.Endpoints)), len(leases.Items) > 0, err
}

// findServers keeps those connections of the last census that are still of use.
func (c *Cluster) findServers(ctx context.Context, count int, certain bool) census {
	if certain && count <= 1 {
		keepIf(c.census.servers, func(*pinned) bool { return false })
		return census{at: time.Now()}
	}
	found, wanted := stillReady(ctx, c.census.servers), max(count, 2)
	for _, perServer := range connectionsPerServer {
		if len(oneForEachServer(found)) < wanted {
			found = c.search(ctx, found, wanted, perServer*wanted)
		}
	}
	distinct := oneForEachServer(found)
	if !certain || len(distinct) < count {
		return census{servers: found, incomplete: true, at: time.Now()}
	}
	return census{servers: keepIf(found, func(p *pinned) bool { return slices.Contains(distinct, p) }), at: time.Now()}
}

// stillReady drops the servers that a load balancer would. One that has lost etcd still answers, and never catches up.
func stillReady(ctx context.Context, servers []*pinned) []*pinned {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for _, server := range servers {
		asking.Go(func() {
			if !server.isReady(ctx) {
				server.close()
			}
		})
	}
	asking.Wait()
	return keepIf(servers, func(p *pinned) bool { return !p.isLost() })
}

// keepIf closes the others.
func keepIf(servers []*pinned, keep func(*pinned) bool) (kept []*pinned) {
	for _, server := range servers {
		if keep(server) {
			kept = append(kept, server)
		} else {
			server.close()
		}
	}
	return kept
}

func oneForEachServer(servers []*pinned) (distinct []*pinned) {
	for _, server := range servers {
		if !slices.ContainsFunc(distinct, server.isSame) {
			distinct = append(distinct, server)
		}
	}
	return distinct
}

// search opens connections side by side, and adds to found those that lead to another server or fill the sample.
func (c *Cluster) search(ctx context.Context, found []*pinned, wanted, connections int) []*pinned {
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	var mu sync.Mutex
	var dialling sync.WaitGroup
	for range connections {
		dialling.Go(func() {
			server, err := c.pin(ctx)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			isSpare := len(found) >= sampleSize && slices.ContainsFunc(found, server.isSame)
			if isSpare || !server.staysPut(ctx) {
				server.close()
				return
			}
			found = append(found, server)
			if len(oneForEachServer(found)) >= wanted {
				cancel()
			}
		})
	}
	dialling.Wait()
	return found
}
