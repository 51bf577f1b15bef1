package retry

import (
	"context"
	"sync"
	"time"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// probe shares one answer among all causes. No workload is woken before the API server can reach the injector,
// because a call that hangs holds up one of the few workers of the workload's controller.
type probe struct {
	live      *cluster.Cluster
	namespace string

	mu      sync.Mutex
	at      time.Time
	reached bool
}

func (p *probe) reachesUs(ctx context.Context) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.at) >= checkPeriod/2 {
		p.reached = p.live.ReachesInjector(ctx, p.namespace)
		p.at = time.Now()
	}
	return p.reached
}

// holds checks the other webhook that a cause may name.
func (w *Waker) holds(ctx context.Context, c cause) (works bool) {
	if c.requirement == "" {
		return true
	}
	parsed, err := requires.Parse(c.requirement)
	if err != nil || len(parsed) != 1 {
		return false
	}
	hook := query.Bind(parsed[0], query.Waiter{Namespace: c.namespace, Pod: "any"}, w.Policy)
	_, err = w.Budget.Do(ctx, c.namespace, 0, func(ctx context.Context) { works = hook.Check(ctx, w.live).State == gates.Ready })
	return works && err == nil
}
