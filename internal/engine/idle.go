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
	if !ready && !rec.facts.due.IsZero() {
		defer time.AfterFunc(time.Until(rec.facts.due), i.changed.raise).Stop()
	}
	for {
		whole := result.Transient || !rec.watched()
		polled := whole || len(probes) > 0
		tenant, p := i.pace(ready)
		if tenant == nil {
			<-ctx.Done() // the last subscriber has left
			return false
		}
		n := nap{tenant: tenant, delay: p.delay(), check: rec.requests, poll: requestsOf(probes), free: polled && !ready && i.polls < freePolls}
		if whole {
			n.poll = n.check
		}
		n.hint = n.poll
		if untilResync := time.Until(resyncAt); !polled || untilResync < n.delay {
			n.delay, n.poll, whole = untilResync, n.check, true
		}

		switch i.sleep(ctx, n) {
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

// nap is one wait, with the requests that each way of ending it leads to.
type nap struct {
	tenant            *tenant
	delay             time.Duration
	check, hint, poll int
	free              bool // the poll follows a change closely enough to count as part of it
}

// sleep waits for the delay and then for the budget, unless something more urgent comes first.
func (i *idler) sleep(ctx context.Context, n nap) cause {
	timer := time.NewTimer(n.delay)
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
			return i.woken(ctx, evaluate, n.tenant, n.check)
		case <-i.hinted:
			return i.woken(ctx, hint, n.tenant, n.hint)
		case <-timer.C:
			if n.free && i.wakes.Allow() && n.tenant.woken.AllowN(time.Now(), n.poll) {
				return poll
			}
			t = i.engine.budget.ask(n.tenant.name, n.poll)
			granted = t.granted
		case <-granted:
			return poll
		}
	}
}

func (i *idler) woken(ctx context.Context, c cause, t *tenant, requests int) cause {
	i.polls = 0
	share := t.woken.ReserveN(time.Now(), min(requests, wokenRequestBurst))
	select {
	case <-time.After(max(i.wakes.Reserve().Delay(), share.Delay())):
		return c
	case <-i.asked:
	case <-ctx.Done():
	}
	share.Cancel()
	return evaluate
}

func (i *idler) pace(ready bool) (*tenant, pace) {
	i.engine.mu.Lock()
	defer i.engine.mu.Unlock()
	return leastBusy(i.tenants), pace{ready: ready, attentive: i.attentive > 0, polls: i.polls, quiet: time.Since(i.lastNews)}
}
