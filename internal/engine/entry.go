package engine

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"

	"ready.io/readygate/pkg/gates"
)

// entry evaluates one distinct query for all its subscribers.
type entry struct {
	engine *Engine
	query  Query
	stop   context.CancelFunc
	wakes  *rate.Limiter // keeps an object that never rests from causing a storm of reads

	asked   flag // a subscriber needs a newer evaluation
	changed flag // something that the check read has changed
	hinted  flag // something has changed that its calls may depend on

	// Guarded by Engine.mu.
	subscribers map[*Subscription]struct{}
	asking      map[*Subscription]struct{}
	tenants     map[*tenant]int
	attentive   int
	observed    observation
	lastStart   time.Time
	lastNews    time.Time
}

type flag chan struct{}

func (f flag) raise() {
	select {
	case f <- struct{}{}:
	default:
	}
}

func (f flag) lower() {
	select {
	case <-f:
	default:
	}
}

func newEntry(e *Engine, q Query) *entry {
	return &entry{
		engine: e, query: q, wakes: rate.NewLimiter(wakesPerSecond, wakeBurst),
		asked: make(flag, 1), changed: make(flag, 1), hinted: make(flag, 1),
		subscribers: map[*Subscription]struct{}{}, asking: map[*Subscription]struct{}{}, tenants: map[*tenant]int{},
	}
}

// ask has s notified after an evaluation begun at floor or later. It needs Engine.mu.
func (n *entry) ask(s *Subscription, floor time.Time) {
	n.asking[s] = struct{}{}
	running := n.lastStart.After(n.observed.started)
	if !running || n.lastStart.Before(floor) {
		n.asked.raise()
	}
}

func (n *entry) run(ctx context.Context) {
	var previous *recorder
	defer func() { previous.forget() }()
	idle := poller{entry: n}
	for broke := false; ; {
		rec, started := n.begin()
		if rec == nil {
			return
		}
		if previous != nil {
			rec.facts.before = previous.facts.now
		}
		result := n.check(ctx, rec)
		// Only now, so that the old reads are watched until the new ones are.
		previous.forget()
		previous = rec
		if ctx.Err() != nil {
			return
		}
		n.publish(result, started, broke)
		broke = idle.untilDue(ctx, rec, result)
	}
}

func (n *entry) begin() (*recorder, time.Time) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	t := leastBusy(n.tenants)
	if t == nil {
		return nil, time.Time{}
	}
	n.asked.lower()
	n.changed.lower()
	n.hinted.lower()
	n.lastStart = time.Now()
	return &recorder{entry: n, tenant: t}, n.lastStart
}

// check survives a panic, since one tenant's odd object must not take the webhook down for all.
func (n *entry) check(ctx context.Context, rec *recorder) (result gates.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			logr.FromContextOrDiscard(ctx).Error(nil, "A check panicked", "cause", cause, "stack", string(debug.Stack()))
			result = gates.Result{
				State: gates.Waiting, Reason: "InternalError", Transient: true,
				Message: "the check crashed", Hint: "This is a bug in readygate; the injector's log has the details.",
			}
		}
	}()
	return n.query.Check(ctx, rec)
}

func (n *entry) publish(result gates.Result, started time.Time, broke bool) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	before, now := n.observed, time.Now()
	n.observed = before.followedBy(result, started, now, broke)
	audience := n.asking
	if !sameAnswer(before, n.observed) {
		audience, n.lastNews = n.subscribers, now
	}
	for s := range audience {
		s.notify()
	}
	clear(n.asking)
}
