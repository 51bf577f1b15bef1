package engine

import "time"

// Demand is what one waiter needs.
type Demand struct {
	// Tenant names whose share of the engine the work comes from.
	Tenant    string
	Queries   []Query
	StableFor time.Duration
	// Notify is called when Status may have changed. It must neither block nor call the engine.
	Notify func()
}

// Subscription keeps a demand's queries evaluated until it is closed.
type Subscription struct {
	engine    *Engine
	tenant    string
	stableFor time.Duration
	notify    func()
	arrived   time.Time

	// Guarded by Engine.mu.
	entries []*entry
	alarm   *time.Timer
	closed  bool
}

// Subscribe starts evaluating the demand, and notifies once straight away: others may have asked the same already.
func (e *Engine) Subscribe(d Demand) *Subscription {
	s := &Subscription{engine: e, tenant: d.Tenant, stableFor: d.StableFor, notify: d.Notify, arrived: time.Now()}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, q := range d.Queries {
		s.entries = append(s.entries, e.join(s, q))
	}
	s.notify()
	return s
}

// Status says where the demand stands, and asks for any evaluation that is needed to confirm it.
func (s *Subscription) Status() Status {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if s.closed {
		return Status{}
	}
	seen := make([]observation, len(s.entries))
	for i, n := range s.entries {
		seen[i] = n.observed
	}
	settled := settle(seen, s.arrived, s.stableFor)

	s.stopAlarm()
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
