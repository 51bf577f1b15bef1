package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"ready.io/readygate/pkg/gates"
)

// idler passes the time between two evaluations of an entry.
type idler struct {
	*entry
	polls int
}

// untilDue returns when the query should be evaluated again, and says whether that is because a probe's outcome changed.
func (i *idler) untilDue(ctx context.Context, rec *recorder, result gates.Result) (probeChanged bool) {
	ready := result.State == gates.Ready
	probes := worthRepeating(rec.probes, ready)
	resyncAt := time.Now().Add(wait.Jitter(resync, 0.2))
	for {
		whole := result.Transient || !rec.watched()
		polled := whole || len(probes) > 0
		tenant, p := i.pace(ready)
		delay, requests := p.delay(), requestsOf(probes)
		if untilResync := time.Until(resyncAt); !polled || untilResync < delay {
			delay, whole = untilResync, true
		}
		if whole {
			requests = rec.requests
		}

		switch i.sleep(ctx, delay, tenant, requests, polled && !ready && i.polls < freePolls) {
		case evaluate:
			return false
		case hint:
			if !polled {
				continue
			}
		case poll:
			i.polls++
		}
		if whole {
			return false
		}
		if anyChanged(ctx, probes) {
			return true
		}
	}
}

type cause int

const (
	evaluate cause = iota
	hint
	poll
)

// sleep waits for the delay and then for the budget, unless something more urgent comes first.
func (i *idler) sleep(ctx context.Context, delay time.Duration, tenant string, requests int, free bool) cause {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	var t *ticket
	defer func() { i.engine.budget.withdraw(t) }()
	var granted <-chan struct{}
	for {
		select {
		case <-ctx.Done():
			return evaluate
		case <-i.asked:
			return evaluate
		case <-i.changed:
			return i.woken(ctx, evaluate)
		case <-i.hinted:
			return i.woken(ctx, hint)
		case <-timer.C:
			if free && i.wakes.Allow() {
				return poll
			}
			t = i.engine.budget.ask(tenant, requests)
			granted = t.granted
		case <-granted:
			return poll
		}
	}
}

func (i *idler) woken(ctx context.Context, c cause) cause {
	i.polls = 0
	select {
	case <-time.After(i.wakes.Reserve().Delay()):
		return c
	case <-i.asked:
		return evaluate
	case <-ctx.Done():
		return evaluate
	}
}

func (i *idler) pace(ready bool) (tenant string, p pace) {
	i.engine.mu.Lock()
	defer i.engine.mu.Unlock()
	if t := leastBusy(i.tenants); t != nil {
		tenant = t.name
	}
	return tenant, pace{ready: ready, attentive: i.attentive > 0, polls: i.polls, quiet: time.Since(i.lastNews)}
}
