package engine

import (
	"context"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/fairqueue"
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
	requests int
	granted  chan struct{}
}

func newBudget() *budget {
	return &budget{fairqueue.New[*ticket](1), rate.NewLimiter(pollRequestsPerSecond, pollRequestBurst)}
}

func (b *budget) ask(tenant string, requests int) *ticket {
	t := &ticket{min(requests, pollRequestBurst), make(chan struct{})}
	if requests == 0 {
		close(t.granted)
	} else {
		b.queue.Add(tenant, 0, t)
	}
	return t
}

func (b *budget) withdraw(t *ticket) { b.queue.Remove(t) }

func (b *budget) run(ctx context.Context) {
	for {
		t, _, ok := b.queue.Get(ctx)
		if !ok || b.limiter.WaitN(ctx, t.requests) != nil {
			return
		}
		close(t.granted)
		b.queue.Done(t)
	}
}
