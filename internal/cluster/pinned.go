package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/rest"

	"ready.io/readygate/pkg/gates"
)

// identityChecks must all agree before a connection is taken to lead to one server.
const identityChecks = 12

var errConnectionSpent = errors.New("the connection to this API server has ended")

// pinned is a Cluster with a single connection. A load balancer chooses a server for each connection, so it never dials again.
type pinned struct {
	*Cluster
	identity string
	// done ends the connection, and is ended by it.
	done  context.Context
	close context.CancelFunc

	mu     sync.Mutex
	loaded map[schema.GroupResource]string // the resource version that the server is known to have reached
}

var _ gates.APIServer = (*pinned)(nil)

// pin opens a connection, and finds out which server it has led to.
func (c *Cluster) pin(ctx context.Context) (_ *pinned, err error) {
	done, end := context.WithCancel(context.WithoutCancel(ctx))
	p := &pinned{done: done, close: end, loaded: map[schema.GroupResource]string{}}
	cfg := rest.CopyConfig(c.config)
	cfg.Dial = dialOnce(done, end, c.config.Dial)
	p.Cluster, err = New(cfg, c.dial)
	if err == nil {
		p.identity, err = p.identify(ctx)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// dialOnce must not refer to the client that uses it. client-go keeps a dialer for as long as its client can be
// reached, so neither would ever be freed.
func dialOnce(done context.Context, end context.CancelFunc, dial dialFunc) dialFunc {
	if dial == nil {
		dial = DialAPIServer
	}
	var dialled atomic.Bool
	return func(_ context.Context, network, address string) (net.Conn, error) {
		if dialled.Swap(true) {
			end()
			return nil, errConnectionSpent
		}
		conn, err := dial(done, network, address) // the connection outlives the request that opens it
		if err != nil {
			return nil, err
		}
		context.AfterFunc(done, func() { _ = conn.Close() })
		return reportsClose{conn, end}, nil
	}
}

type reportsClose struct {
	net.Conn
	closed func()
}

func (c reportsClose) Close() error {
	c.closed()
	return c.Conn.Close()
}

func (p *pinned) isLost() bool { return p.done.Err() != nil }

func (p *pinned) isSame(other *pinned) bool { return p.identity == other.identity }

func (p *pinned) isReady(ctx context.Context) bool {
	err := p.client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	return err == nil || apierrors.IsForbidden(err)
}

// identify returns the address that the server advertises, which anyone may read. Servers that advertise the
// same one cannot be told apart.
func (p *pinned) identify(ctx context.Context) (string, error) {
	var root metav1.APIVersions
	err := fetch(ctx, p.client.Get().AbsPath("/api").MaxRetries(0), &root)
	return fmt.Sprint(root.ServerAddressByClientCIDRs), err
}

// staysPut is false behind a proxy that chooses a server for each request, and without HTTP/2.
func (p *pinned) staysPut(ctx context.Context) bool {
	var checks errgroup.Group
	for range identityChecks {
		checks.Go(func() error {
			identity, err := p.identify(ctx)
			if err == nil && identity != p.identity {
				return errors.New("another server has answered")
			}
			return err
		})
	}
	return checks.Wait() == nil
}

// HasLoaded needs one request for all the objects of a resource that were written before it.
func (p *pinned) HasLoaded(ctx context.Context, r gates.Ref, resourceVersion string) (bool, error) {
	resource := r.Resource.GroupResource()
	p.mu.Lock()
	reached := p.loaded[resource]
	p.mu.Unlock()
	if order, err := resourceversion.CompareResourceVersion(reached, resourceVersion); err == nil && order >= 0 {
		return true, nil
	}
	list, err := p.listCached(ctx, r)
	if err != nil {
		return false, err
	}
	p.mu.Lock()
	p.loaded[resource] = list.ResourceVersion
	p.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(list.ResourceVersion, resourceVersion)
	return order >= 0, err
}

func (p *pinned) HasDropped(ctx context.Context, r gates.Ref) (bool, error) {
	list, err := p.listCached(ctx, r)
	return len(list.Items) == 0, err
}

// listCached reads from the server's watch cache, which also feeds its authorizer, its admission and its discovery.
func (p *pinned) listCached(ctx context.Context, r gates.Ref) (list metav1.PartialObjectMetadataList, _ error) {
	request := p.request(http.MethodGet, r.Objects()).SetHeader("Accept", acceptMetadataList).
		Param("resourceVersion", "0").Param("fieldSelector", fieldSelector(r.Objects()))
	err := fetch(ctx, request, &list)
	return list, err
}
