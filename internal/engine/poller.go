package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"ready.io/readygate/pkg/gates"
)

// poller waits between two evaluations of an entry.
type poller struct {
	*entry
	polls int
}

// untilDue returns when the query should be evaluated again, and says whether that is because a call's outcome changed.
func (i *poller) untilDue(ctx context.Context, rec *recorder, result gates.Result) (callChanged bool) {
	ready := result.State == gates.Ready
	calls := worthRepeating(rec.calls, ready)
	resyncAt := time.Now().Add(wait.Jitter(resync, 0.2))
	if !ready && !rec.facts.due.IsZero() {
		defer time.AfterFunc(time.Until(rec.facts.due), i.changed.raise).Stop()
	}
	for {
		whole := result.Transient || !rec.watched()
		polled := whole || len(calls) > 0
		tenant, p := i.pace(ready)
		if tenant == nil {
			<-ctx.Done() // the last subscriber has left
			return false
		}
		n := backoff{tenant: tenant, delay: p.delay(), check: rec.requests, poll: requestsOf(calls), free: polled && !ready && i.polls < freePolls}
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
		if anyChanged(ctx, calls) {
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

// backoff is the pause before an entry's next request. What ends it decides how many requests follow: the whole
// check after a change to an object that was read, or only the unwatched calls after a related change or a poll.
type backoff struct {
	tenant            *tenant
	delay             time.Duration
	check, hint, poll int  // requests
	free              bool // the poll follows a change closely enough to count as part of it
}

// sleep waits for the delay and then for the budget, unless something more urgent comes first.
func (i *poller) sleep(ctx context.Context, n backoff) cause {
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

func (i *poller) woken(ctx context.Context, c cause, t *tenant, requests int) cause {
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

func (i *poller) pace(ready bool) (*tenant, pace) {
	i.engine.mu.Lock()
	defer i.engine.mu.Unlock()
	return leastBusy(i.tenants), pace{ready: ready, attentive: i.attentive > 0, polls: i.polls, quiet: time.Since(i.lastNews)}
}
