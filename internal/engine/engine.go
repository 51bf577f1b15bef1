// Package engine keeps the answers to queries current. A check reads live; watches, indexes and polls only say when to
// check again, and where to look. Equal parts of queries share one evaluation, however many subscribers they have.
package engine

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/requires"
)

// Options configure New.
type Options struct {
	// Index watches the bindings and CRDs of the whole cluster, so that a change in one wakes only the queries
	// that it affects. It is worth its cost with many waiters, and needs permission to watch them all.
	Index bool
	// Budget, if set, is charged for what evaluations read, and for what is kept of them.
	Budget *budget.Budget
	// JobRuns, if set, lets job: count a Job that is gone.
	JobRuns *watch.JobRuns
	// Checked, if set, is told of each evaluation of a cluster-side requirement.
	Checked func(requires.Kind)
}

// Engine evaluates the queries of its subscribers.
type Engine struct {
	cluster    *cluster.Cluster
	options    Options
	newContext func() (context.Context, context.CancelFunc)
	queue      *fairqueue.Queue[*entry]
	interests  *watch.Registry
	watches    *watch.Pool
	bindings   *watch.BindingIndex // nil without Options.Index, as is crds
	crds       *watch.CRDIndex

	mu      sync.Mutex
	entries map[part.Key]*entry
	load    map[string]int // entries, by tenant
}

// New returns an engine that works until ctx ends. It watches with cfg, and polls what it may not watch.
func New(ctx context.Context, cfg *rest.Config, live *cluster.Cluster, o Options) (*Engine, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = 0 // it would cut every watch short
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("creating the client for watches: %w", err)
	}
	e := &Engine{
		cluster: live, options: o, entries: map[part.Key]*entry{}, load: map[string]int{},
		newContext: func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) },
		queue:      fairqueue.New(ctx, newLanes(), (*entry).takeTurn),
	}
	e.interests = watch.NewRegistry(e.wake)
	e.watches = watch.NewPool(ctx, client, e.interests)
	if o.JobRuns != nil {
		o.JobRuns.WakeThrough(e.interests)
	}
	if o.Index {
		e.crds = watch.NewCRDIndex(ctx, client, live, e.interests)
		e.bindings, err = watch.NewBindingIndex(ctx, cfg, client, e.interests)
	}
	return e, err
}

// wake queues the entries that one change affects.
func (e *Engine) wake(affected []*watch.Interest) {
	lane := immediate
	if watch.AffectMany(affected) {
		lane = bulk
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, in := range affected {
		in.Query.(*entry).wake(!in.Hint, lane)
	}
}

// The methods below need Engine.mu.

// acquire adds a subscriber to a part's entry, which it creates if need be.
func (e *Engine) acquire(s *Subscription, tenant string, p part.Part) *entry {
	n := e.entries[p.Key]
	isNew := n == nil
	if isNew {
		n = newEntry(e, p)
		e.entries[p.Key] = n
	}
	n.subscribers[s]++
	n.lastActivity = s.arrived
	if s.stableFor > 0 {
		n.withStableFor++
	}
	n.tenants[tenant]++
	if n.tenants[tenant] == 1 {
		e.load[tenant]++
	}
	// A new subscriber should inherit neither a place in a busier tenant's queue, nor a slow poll.
	if n.wakeLane != noLane && e.load[tenant] < e.load[n.queuedFor] {
		n.dequeue()
		n.enqueue(0, n.wakeLane, 1)
	}
	if !n.observed.holds() || s.stableFor > 0 {
		n.wake(isNew, s.lane)
	}
	return n
}

// release undoes acquire.
func (e *Engine) release(s *Subscription, tenant string, n *entry) {
	if decrement(n.subscribers, s) {
		delete(n.confirming, s)
	}
	if s.stableFor > 0 {
		n.withStableFor--
	}
	if decrement(n.tenants, tenant) {
		decrement(e.load, tenant)
	}
	if len(n.tenants) == 0 {
		n.close()
		delete(e.entries, n.part.Key)
	}
}

// decrement reports whether that was the last one.
func decrement[K comparable](counts map[K]int, key K) bool {
	counts[key]--
	if counts[key] > 0 {
		return false
	}
	delete(counts, key)
	return true
}
