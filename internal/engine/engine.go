// Package engine keeps the answers to queries current. Every check reads live; watches and polls only say when to
// check again. Equal queries share one evaluation, however many subscribers they have.
package engine

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"ready.io/readygate/pkg/gates"
)

// Query is one question about the cluster. Queries with equal keys must have equal answers.
// A query that looks anywhere but at the Cluster it is given sets Result.Transient, and is then polled.
type Query interface {
	Key() string
	Check(context.Context, gates.Cluster) gates.Result
}

// Engine evaluates the queries of its subscribers.
type Engine struct {
	cluster  gates.Cluster
	watches  *watches
	budget   *budget
	requests slots
	start    func(run func(context.Context)) context.CancelFunc

	mu      sync.Mutex
	entries map[string]*entry
	tenants map[string]*tenant
}

// New returns an engine that works until ctx ends. It watches with cfg, and polls what it may not watch.
func New(ctx context.Context, cfg *rest.Config, cluster gates.Cluster) (*Engine, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.Timeout = 0 // it would cut every watch short
	client, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("creating the client for watches: %w", err)
	}
	start := func(run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go run(ctx)
		return cancel
	}
	e := &Engine{
		cluster:  cluster,
		watches:  &watches{client: client, start: start, byScope: map[scope]*watcher{}, opened: map[string]int{}},
		budget:   newBudget(),
		requests: make(slots, requestsInAll),
		start:    start,
		entries:  map[string]*entry{},
		tenants:  map[string]*tenant{},
	}
	go e.budget.run(ctx)
	return e, nil
}

// hasRoom, join and leave need e.mu.
func (e *Engine) hasRoom(tenant string, queries []Query) bool {
	t := e.tenants[tenant]
	if t == nil || t.entries+len(queries) <= queriesPerTenant {
		return true
	}
	total := t.entries
	for _, q := range queries {
		if n := e.entries[q.Key()]; n == nil || n.tenants[t] == 0 {
			total++
		}
	}
	return total <= queriesPerTenant
}

func (e *Engine) join(s *Subscription, q Query) *entry {
	n := e.entries[q.Key()]
	if n == nil {
		n = newEntry(e, q)
		e.entries[q.Key()] = n
		n.stop = e.start(n.run)
	} else if n.observed.result.State != gates.Ready || s.stableFor > 0 {
		// A newcomer should not inherit the slow poll of those before it.
		n.hinted.raise()
	}
	n.subscribers[s] = struct{}{}
	n.lastNews = s.arrived
	if s.stableFor > 0 {
		n.attentive++
	}

	t := e.tenants[s.tenant]
	if t == nil {
		t = newTenant(s.tenant)
		e.tenants[s.tenant] = t
	}
	if n.tenants[t]++; n.tenants[t] == 1 {
		t.entries++
	}
	return n
}

func (e *Engine) leave(s *Subscription, n *entry) {
	delete(n.subscribers, s)
	delete(n.asking, s)
	if s.stableFor > 0 {
		n.attentive--
	}

	t := e.tenants[s.tenant]
	if n.tenants[t]--; n.tenants[t] == 0 {
		delete(n.tenants, t)
		if t.entries--; t.entries == 0 {
			delete(e.tenants, s.tenant)
		}
	}
	if len(n.tenants) == 0 {
		n.stop()
		delete(e.entries, n.query.Key())
	}
}
