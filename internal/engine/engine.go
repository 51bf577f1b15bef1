// Package engine keeps the answers to queries current. A check reads live; watches, indexes and polls only say when to
// check again, and where to look. Equal queries share one evaluation, however many subscribers they have.
package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Query is one question about the cluster. Queries with equal keys must have equal answers.
// A query that looks anywhere but at the Cluster it is given sets Result.Transient, and is then polled.
// A [gates.Query] may stand for further ones, each of which is followed and shared by itself.
type Query interface {
	Key() string
	Check(context.Context, gates.Cluster) gates.Result
}

// Options configure New.
type Options struct {
	// Index follows the bindings and CRDs of the whole cluster, so that a change in one wakes only the queries
	// that it concerns. That pays for many waiters, and takes the right to watch them all.
	Index bool
	// MaxQueries, if set, bounds memory: a set is not expanded if that would take its tenant past so many, or all past half as many again.
	MaxQueries int
	// DeletedJobs, if set, lets once=true count a Job that is gone.
	DeletedJobs *DeletedJobs
	// Checked, if set, is told of each evaluation of a cluster-side requirement.
	Checked func(requires.Kind)
}

// Engine evaluates the queries of its subscribers.
type Engine struct {
	cluster  *cluster.Cluster
	options  Options
	lifetime func() (context.Context, context.CancelFunc)
	queue    *fairqueue.Queue[*entry]
	routes   *routes
	watches  *watches
	bindings *bindingIndex // nil without Options.Index, as is crds
	crds     *crdIndex

	mu      sync.Mutex
	entries map[queryKey]*entry
	load    map[string]int // entries, by tenant
	joined  int            // how many times an entry is subscribed to
}

// queryKey is a digest, since a Key can be as large as the rest of an entry.
type queryKey [sha256.Size]byte

func keyOf(q Query) queryKey { return sha256.Sum256([]byte(q.Key())) }

// New returns an engine that works until ctx ends. It watches with cfg, and polls what it may not watch.
func New(ctx context.Context, cfg *rest.Config, live *cluster.Cluster, o Options) (*Engine, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = 0 // it would cut every watch short
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("creating the client for watches: %w", err)
	}
	e := &Engine{
		cluster: live, options: o, entries: map[queryKey]*entry{}, load: map[string]int{},
		lifetime: func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) },
		queue:    fairqueue.New(ctx, newLanes(), func(n *entry, _ int) { n.takeTurn() }),
	}
	e.routes = &routes{byTopic: map[topic][]*interest{}, wake: e.wake}
	e.watches = &watches{client: client, lifetime: e.lifetime, routes: e.routes, byScope: map[scope]*watcher{}}
	go e.watches.closeUnused(ctx)
	if o.DeletedJobs != nil {
		o.DeletedJobs.tell(e.routes)
	}
	if o.Index {
		e.crds = newCRDIndex(ctx, client, live, e.routes)
		e.bindings, err = newBindingIndex(ctx, cfg, client, e.routes)
	}
	return e, err
}

// wake gives a turn to those whom one change concerns.
func (e *Engine) wake(audience []*interest) {
	lane := prompt
	if isCrowd(audience) {
		lane = crowd
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, in := range audience {
		in.entry.wake(!in.hint, lane)
	}
}

// hasRoom, join and leave need e.mu. An entry takes the memory of some thirty subscriptions to one.
func (e *Engine) hasRoom(tenant string, parts []part) bool {
	const perEntry = 32
	limit, added := e.options.MaxQueries, 0
	for _, p := range parts {
		if e.entries[p.key] == nil {
			added++
		}
	}
	return limit == 0 || len(parts) <= 1 || e.load[tenant]+added <= limit && len(e.entries)+added+(e.joined+len(parts))/perEntry <= limit*3/2
}

func (e *Engine) join(s *Subscription, tenant string, key queryKey, q Query) *entry {
	n := e.entries[key]
	isNew := n == nil
	if isNew {
		n = newEntry(e, key, q)
		e.entries[key] = n
	}
	n.subscribers[s]++
	e.joined++
	n.lastNews = s.arrived
	if s.stableFor > 0 {
		n.attentive++
	}
	if n.tenants[tenant]++; n.tenants[tenant] == 1 {
		e.load[tenant]++
	}
	// A newcomer should inherit neither a place in a longer line, nor the slow poll of those before it.
	if n.wokenIn != noLane && e.load[tenant] < e.load[n.queuedFor] {
		n.withdraw()
		n.enqueue(0, n.wokenIn, 1)
	}
	if n.observed.result.State != gates.Ready || s.stableFor > 0 {
		n.wake(isNew, s.lane)
	}
	return n
}

func (e *Engine) leave(s *Subscription, tenant string, n *entry) {
	if e.joined--; decrement(n.subscribers, s) {
		delete(n.asking, s)
	}
	if s.stableFor > 0 {
		n.attentive--
	}
	if decrement(n.tenants, tenant) {
		decrement(e.load, tenant)
	}
	if len(n.tenants) == 0 {
		n.close()
		delete(e.entries, n.key)
	}
}

// decrement reports whether that was the last one.
func decrement[K comparable](counts map[K]int, key K) bool {
	if counts[key]--; counts[key] > 0 {
		return false
	}
	delete(counts, key)
	return true
}
