package engine

import (
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/pkg/gates"
)

// crowdedRetry is how often a demand that found no room tries again.
const crowdedRetry = 5 * time.Second

var crowded = gates.Result{
	State: gates.Waiting, Reason: "TooManyRequirements",
	Message: fmt.Sprintf("not checked yet: pods in this namespace already wait for %d distinct requirements", queriesPerTenant),
	Hint:    "It is checked when some of them have started or been deleted.",
}

// Demand is what one waiter needs.
type Demand struct {
	// Tenant names whose share of the engine the work comes from.
	Tenant    string
	Queries   Queries
	StableFor time.Duration
	// Notify is called when it is time to Sync again. It must neither block nor call the engine.
	Notify func()
}

// Subscription keeps a demand's queries evaluated until it is closed.
type Subscription struct {
	engine       *Engine
	tenant       string
	stableFor    time.Duration
	notify       func()
	requirements []string // of each query

	// Guarded by Engine.mu.
	outside []Query // until the tenant has room for them
	arrived time.Time
	entries []*entry
	alarm   *time.Timer
	closed  bool
}

// Subscribe starts evaluating the demand, and notifies once straight away: others may have asked the same already.
func (e *Engine) Subscribe(d Demand) *Subscription {
	s := &Subscription{engine: e, tenant: d.Tenant, stableFor: d.StableFor, notify: d.Notify}
	s.outside, s.requirements = d.Queries.flatten()
	e.mu.Lock()
	defer e.mu.Unlock()
	s.enter()
	s.notify()
	return s
}

func (s *Subscription) enter() {
	if !s.engine.hasRoom(s.tenant, s.outside) {
		return
	}
	s.arrived = time.Now()
	for _, q := range s.outside {
		s.entries = append(s.entries, s.engine.join(s, q))
	}
	s.outside = nil
}

// Sync asks for any evaluation that is needed to confirm the demand, and says where it stands until then.
func (s *Subscription) Sync() Status {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if s.closed {
		return Status{}
	}
	s.stopAlarm()
	if s.arrived.IsZero() {
		if s.enter(); s.arrived.IsZero() {
			s.alarm = time.AfterFunc(crowdedRetry, s.notify)
			return Status{Results: byRequirement(s.requirements, slices.Repeat([]gates.Result{crowded}, len(s.outside))), Complete: true}
		}
	}
	seen := make([]observation, len(s.entries))
	for i, n := range s.entries {
		seen[i] = n.observed
	}
	settled := settle(seen, s.arrived, s.stableFor)
	settled.Results = byRequirement(s.requirements, settled.results)
	if wait := time.Until(settled.floor); wait > 0 {
		s.alarm = time.AfterFunc(wait, s.notify)
		return settled.Status
	}
	for _, i := range settled.stale {
		s.entries[i].ask(s, settled.floor)
	}
	return settled.Status
}

// Close ends the subscription, and the evaluation of whatever nobody else asks.
func (s *Subscription) Close() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.stopAlarm()
	for _, n := range s.entries {
		s.engine.leave(s, n)
	}
	s.entries, s.closed = nil, true
}

func (s *Subscription) stopAlarm() {
	if s.alarm != nil {
		s.alarm.Stop()
		s.alarm = nil
	}
}
