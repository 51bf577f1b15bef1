package engine

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"ready.io/readygate/pkg/gates"
)

// entry evaluates one distinct query for all its subscribers. Between its turns in the queue it has no goroutine.
type entry struct {
	engine *Engine
	key    queryKey
	query  Query

	// Guarded by Engine.mu.
	subscribers map[*Subscription]int
	asking      map[*Subscription]struct{}
	tenants     map[string]int
	attentive   int
	observed    observation
	last        *recorder     // of that observation
	wakes       *rate.Limiter // keeps an object that never rests from causing a storm of reads

	stale     bool   // the next turn must be an evaluation, and not just a poll
	wokenIn   int    // the lane of the turn that a change or a subscriber has asked for
	queuedFor string // the tenant in whose line it stands
	polled    bool
	polls     int
	alarm     *time.Timer
	interrupt context.CancelFunc

	lastStart, lastNews, lastChange, resyncAt time.Time
}

func newEntry(e *Engine, key queryKey, q Query) *entry {
	return &entry{
		engine: e, key: key, query: q, wakes: rate.NewLimiter(wakesPerSecond, wakeBurst), wokenIn: noLane, polled: true,
		subscribers: map[*Subscription]int{}, asking: map[*Subscription]struct{}{}, tenants: map[string]int{},
	}
}

// takeTurn polls the calls of the last evaluation or, if that is not enough, evaluates the query.
func (n *entry) takeTurn() {
	e := n.engine
	ctx, cancel := e.lifetime()
	defer cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(n.tenants) == 0 {
		return
	}
	n.withdraw()
	if n.wokenIn == noLane {
		n.polls++
	}
	whole := n.stale || n.pollsWhole() || time.Now().After(n.resyncAt)
	n.stale, n.wokenIn, n.polled, n.interrupt = false, noLane, true, cancel

	broke := false
	if !whole {
		calls := n.callsToPoll()
		e.mu.Unlock()
		broke = anyChanged(ctx, calls)
		e.mu.Lock()
	}
	if whole || broke {
		n.evaluate(ctx, broke)
	}
	if ctx.Err() == nil && n.wokenIn == noLane {
		n.schedulePoll()
	}
}

// The methods below need Engine.mu.

// evaluate lets go of the lock while it reads.
func (n *entry) evaluate(ctx context.Context, broke bool) {
	started := time.Now()
	n.lastStart = started
	rec := newRecorder(n, n.last)
	n.engine.mu.Unlock()
	result, parts := rec.check(ctx)
	n.engine.mu.Lock()
	if ctx.Err() != nil {
		rec.forget()
		return
	}
	// Only now, so that the old reads are watched until the new ones are.
	n.last.forget()
	n.last, n.resyncAt = rec, time.Now().Add(wait.Jitter(resync, 0.2))
	if result.State != gates.Ready {
		rec.wakeWhenFactsHaveLasted()
	}
	// What is left of a set that has lost its blocker has yet to be seen to hold together.
	next := n.observed.followedBy(result, started, time.Now(), broke || !sameKeys(n.observed.parts, parts))
	next.parts = parts
	n.publish(next)
}

func (n *entry) publish(next observation) {
	if sameAnswer(n.observed, next) {
		next.parts = n.observed.parts
		for s := range n.asking {
			s.notify()
		}
	} else {
		n.lastNews = time.Now()
		for s := range n.subscribers {
			s.notify()
		}
	}
	n.observed = next
	clear(n.asking)
}

// wake asks for a turn after a change: in something that was read if stale, or else in what a call may depend on.
func (n *entry) wake(stale bool, lane int) {
	if len(n.tenants) == 0 || !stale && !n.polled {
		return
	}
	n.stale, n.polls = n.stale || stale, 0
	if lane == prompt {
		n.lastChange = time.Now()
	}
	if lane < n.wokenIn {
		n.wokenIn = lane
		n.enqueue(n.wakes.Reserve().Delay(), lane, 1)
	}
}

// ask has s notified after an evaluation begun at floor or later.
func (n *entry) ask(s *Subscription, floor time.Time) {
	n.asking[s] = struct{}{}
	if running := n.lastStart.After(n.observed.started); !running || n.lastStart.Before(floor) {
		n.stale, n.wokenIn = true, prompt
		n.enqueue(0, prompt, 1)
	}
}

func (n *entry) pollsWhole() bool { return n.observed.result.Transient || !n.last.watched() }

func (n *entry) callsToPoll() []unwatchedCall {
	return worthRepeating(n.last.calls, n.observed.result.State == gates.Ready, n.polls)
}

func (n *entry) schedulePoll() {
	p := pace{
		ready: n.observed.result.State == gates.Ready, attentive: n.attentive > 0, requests: n.last.requests,
		polls: n.polls, sinceChange: time.Since(n.lastChange), sinceNews: time.Since(n.lastNews),
	}
	if n.polled = n.pollsWhole(); !n.polled {
		calls := n.callsToPoll()
		n.polled, p.requests = len(calls) > 0, requestsOf(calls)
	}
	if untilResync := time.Until(n.resyncAt); !n.polled || untilResync < p.delay() {
		n.enqueue(untilResync, routinePolls, n.last.requests)
	} else {
		n.enqueue(p.delay(), p.lane(), p.requests)
	}
}

func (n *entry) enqueue(delay time.Duration, lane, requests int) {
	if n.alarm != nil {
		n.alarm.Stop()
	}
	if delay <= 0 {
		n.queuedFor = leastBusy(n.tenants, n.engine.load)
		n.engine.queue.AddCostly(n.queuedFor, lane, n, requests)
		return
	}
	var alarm *time.Timer
	alarm = time.AfterFunc(delay, func() {
		n.engine.mu.Lock()
		defer n.engine.mu.Unlock()
		if n.alarm == alarm {
			n.enqueue(0, lane, requests)
		}
	})
	n.alarm = alarm
}

func (n *entry) withdraw() {
	if n.alarm != nil {
		n.alarm.Stop()
		n.alarm = nil
	}
	n.engine.queue.Remove(n)
	n.queuedFor = ""
}

func (n *entry) close() {
	n.withdraw()
	n.last.forget()
	if n.interrupt != nil {
		n.interrupt()
	}
}

// leastBusy picks whose turn a shared query uses, so that sharing with a greedy tenant costs nothing.
func leastBusy(tenants, load map[string]int) (best string) {
	least := 0
	for t := range tenants {
		if least == 0 || load[t] < least {
			best, least = t, load[t]
		}
	}
	return best
}
