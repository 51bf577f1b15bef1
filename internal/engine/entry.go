package engine

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

// entry evaluates one distinct part for all its subscribers. Between its turns in the queue it has no goroutine.
type entry struct {
	engine *Engine
	part   part.Part

	// Guarded by Engine.mu.
	subscribers   map[*Subscription]int
	confirming    map[*Subscription]struct{} // notified after the next evaluation, even if the answer is the same
	tenants       map[string]int
	withStableFor int // subscribers
	largestRead   int // in bytes, as the budget weighs them
	observed      observation
	last          *recorder     // of that observation
	wakes         *rate.Limiter // limits the reads that a constantly changing object causes

	stale     bool   // the next turn must be an evaluation, and not just a poll
	changed   bool   // a poll has seen a change since the last evaluation
	wakeLane  int    // the lane of the turn that a change or a subscriber has asked for
	queuedFor string // the tenant in whose queue it is
	polled    bool   // watches alone cannot keep it current
	polls     int    // since it was last woken
	timer     *time.Timer
	interrupt context.CancelFunc

	lastStart, lastActivity, lastChange, resyncAt time.Time
}

func newEntry(e *Engine, p part.Part) *entry {
	return &entry{
		engine: e, part: p, wakes: rate.NewLimiter(wakesPerSecond, wakeBurst), wakeLane: noLane, polled: true,
		subscribers: map[*Subscription]int{}, confirming: map[*Subscription]struct{}{}, tenants: map[string]int{},
	}
}

// takeTurn polls the calls of the last evaluation or, if that is not enough, evaluates the query.
func (n *entry) takeTurn(lane int) {
	e := n.engine
	ctx, cancel := e.newContext()
	defer cancel()
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(n.tenants) == 0 {
		return
	}
	n.dequeue()
	if n.wakeLane == noLane {
		n.polls++
	}
	full := n.stale || n.needsFullPoll() || time.Now().After(n.resyncAt)
	n.stale, n.wakeLane = false, noLane
	n.polled, n.interrupt = true, cancel

	changed := false
	if !full {
		calls := n.callsToPoll()
		e.mu.Unlock()
		changed = anyChanged(ctx, calls)
		e.mu.Lock()
	}
	if full || changed {
		n.changed = n.changed || changed
		n.evaluate(ctx, lane)
	}
	if ctx.Err() == nil && n.wakeLane == noLane {
		n.schedulePoll()
	}
}

// The methods below need Engine.mu.

// evaluate releases the lock while it reads.
func (n *entry) evaluate(ctx context.Context, lane int) {
	started := time.Now()
	n.lastStart = started
	previous, tenant, expected := n.last, leastBusy(n.tenants, n.engine.load), n.largestRead
	// A first attempt would most likely be stopped like the others, after the API server has done its part.
	if previous == nil && lane != overShare && n.engine.queue.Backlog(tenant, overShare) >= overShareBacklog {
		n.awaitMemory()
		return
	}
	var rec *recorder
	var result gates.Result
	var parts []part.Part
	run := n.engine.options.Budget.Try // waiting would hold a worker that other tenants need
	if lane == overShare {
		run = n.engine.options.Budget.Do
	}
	n.engine.mu.Unlock()
	usage, err := run(ctx, tenant, expected, func(ctx context.Context) {
		rec.forget() // of an attempt that was stopped
		rec = newRecorder(n, previous)
		result, parts = rec.check(ctx)
	})
	n.engine.mu.Lock()
	if ctx.Err() != nil {
		rec.forget()
		return
	}
	if errors.Is(err, budget.ErrOverShare) {
		rec.forget()
		n.largestRead = max(expected, usage.Largest)
		n.awaitMemory()
		return
	}
	n.largestRead = usage.Largest
	if err != nil {
		result, parts, usage.Held = tooLarge(err), nil, 0
	}
	claim := budget.Claim{Namespace: tenant, Bytes: keptBytes(result, parts, usage), InTurn: n.hasSubscriberInTurn()}
	if !n.engine.options.Budget.Keep(n, claim) {
		result, parts = overLimit(), nil
	}
	// Only now, so that the old reads are watched until the new ones are.
	n.last.forget()
	n.last, n.resyncAt = rec, time.Now().Add(wait.Jitter(resync, 0.2))
	if result.Blocks() || result.NodeLocal != nil { // that too blocks some waiters
		rec.wakeWhenDue()
	}
	// When a set loses its blocker, the remaining parts have not yet been seen ready together.
	next := n.observed.followedBy(result, started, time.Now(), n.changed || !sameKeys(n.observed.parts, parts))
	next.parts, n.changed = parts, false
	n.publish(next)
}

func (n *entry) awaitMemory() {
	n.dequeue()
	n.stale, n.wakeLane = true, overShare
	n.enqueue(0, overShare, 1)
}

func (n *entry) hasSubscriberInTurn() bool {
	for s := range n.subscribers {
		if s.inTurn {
			return true
		}
	}
	return false
}

func (n *entry) publish(next observation) {
	if sameAnswer(n.observed, next) {
		next.parts = n.observed.parts
		for s := range n.confirming {
			s.notify()
		}
	} else {
		n.lastActivity = time.Now()
		for s := range n.subscribers {
			s.notify()
		}
	}
	n.observed = next
	clear(n.confirming)
}

// wake asks for a turn after a change. stale means that an object which was read has changed; otherwise a poll is enough.
func (n *entry) wake(stale bool, lane int) {
	if len(n.tenants) == 0 || !stale && !n.polled {
		return
	}
	n.stale, n.polls = n.stale || stale, 0
	if lane == immediate {
		n.lastChange = time.Now()
	}
	if lane < n.wakeLane {
		n.wakeLane = lane
		n.enqueue(n.wakes.Reserve().Delay(), lane, 1)
	}
}

// ask has s notified after an evaluation begun at notBefore or later.
func (n *entry) ask(s *Subscription, notBefore time.Time) {
	n.confirming[s] = struct{}{}
	running := n.lastStart.After(n.observed.started)
	if !running || n.lastStart.Before(notBefore) {
		n.stale, n.wakeLane = true, immediate
		n.enqueue(0, immediate, 1)
	}
}

func (n *entry) needsFullPoll() bool { return n.observed.result.Transient || !n.last.watched() }

func (n *entry) callsToPoll() []unwatchedCall {
	return worthRepeating(n.last.calls, n.observed.holds(), n.polls)
}

func (n *entry) schedulePoll() {
	p := pace{
		ready: n.observed.holds(), stableFor: n.withStableFor > 0, requests: n.last.requests,
		polls: n.polls, sinceChange: time.Since(n.lastChange), sinceActivity: time.Since(n.lastActivity),
	}
	n.polled = n.needsFullPoll()
	if !n.polled {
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
	if n.timer != nil {
		n.timer.Stop()
	}
	if delay <= 0 {
		n.queuedFor = leastBusy(n.tenants, n.engine.load)
		n.engine.queue.AddCostly(n.queuedFor, lane, n, requests)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		n.engine.mu.Lock()
		defer n.engine.mu.Unlock()
		if n.timer == timer {
			n.enqueue(0, lane, requests)
		}
	})
	n.timer = timer
}

func (n *entry) dequeue() {
	if n.timer != nil {
		n.timer.Stop()
		n.timer = nil
	}
	n.engine.queue.Remove(n)
	n.queuedFor = ""
}

func (n *entry) close() {
	n.dequeue()
	n.last.forget()
	n.engine.options.Budget.Release(n)
	if n.interrupt != nil {
		n.interrupt()
	}
}

// leastBusy picks whose turn a shared query uses, so that sharing with a busy tenant costs nothing.
func leastBusy(tenants, load map[string]int) (best string) {
	least := 0
	for t := range tenants {
		if least == 0 || load[t] < least {
			best, least = t, load[t]
		}
	}
	return best
}
