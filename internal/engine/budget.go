package engine

import (
	"context"
	"sync/atomic"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/engine/fairqueue"
)

const (
	pollRequestsPerSecond = 16
	pollRequestBurst      = 32
)

// budget caps the API requests spent on polling, whatever the number of queries, and shares them among tenants.
type budget struct {
	queue   *fairqueue.Queue[*ticket]
	limiter *rate.Limiter
}

type ticket struct {
	unpaid    int
	granted   chan struct{}
	tenant    string
	withdrawn atomic.Bool
}

func newBudget() *budget {
	return &budget{fairqueue.New[*ticket](1), rate.NewLimiter(pollRequestsPerSecond, pollRequestBurst)}
}

func (b *budget) ask(tenant string, requests int) *ticket {
	t := &ticket{unpaid: requests, granted: make(chan struct{}), tenant: tenant}
	if requests == 0 {
		close(t.granted)
	} else {
		b.queue.Add(tenant, 0, t)
	}
	return t
}

func (b *budget) withdraw(t *ticket) {
	if t != nil {
		t.withdrawn.Store(true)
		b.queue.Remove(t)
	}
}

// run pays for one request a turn, so that a costly poll is charged in full and holds up no other tenant.
func (b *budget) run(ctx context.Context) {
	for {
		t, _, ok := b.queue.Get(ctx)
		if !ok || b.limiter.Wait(ctx) != nil {
			return
		}
		if t.unpaid--; t.unpaid == 0 {
			close(t.granted)
		} else if !t.withdrawn.Load() {
			b.queue.Add(t.tenant, 0, t)
		}
		b.queue.Done(t)
	}
}
