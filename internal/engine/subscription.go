package engine

import (
	"cmp"
	"time"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

// Demand is what one waiter needs.
type Demand struct {
	// Tenant names whose share of the engine the work comes from. If it is empty, each requirement has a share.
	Tenant    string
	Queries   Queries
	StableFor time.Duration
	// Resumed is for a waiter that was here before the engine. Its first answers are rate-limited.
	Resumed bool
	// InTurn is for a waiter that is past its share of the budget, and leaves as soon as it has an answer.
	InTurn bool
	// Continues, if set, is the waiter's last subscription. Its stable-for runs on, as far as the two have the same parts.
	Continues *Subscription
	// Notify is called when it is time to Sync again. It must neither block nor call the engine.
	Notify func()
}

// Status is what a subscriber may conclude now.
type Status struct {
	// Results has each requirement's, by its canonical spelling, with an empty State until it is known.
	Results map[string]gates.Result
	// ReadySince says, for each requirement that is ready, when the last of its queries was first seen so.
	ReadySince map[string]time.Time
	// Complete means that every result is known.
	Complete bool
	// Holds means that all were ready at one time, after the subscriber came, and for as long as it demanded.
	Holds bool
	// Stabilising means that all are ready, but not yet for long enough.
	Stabilising bool
	// OverLimit means that a set does not fit the budget. The subscriber should leave, and come back InTurn.
	OverLimit bool
}

// Subscription keeps a demand's queries evaluated until it is closed.
type Subscription struct {
	engine    *Engine
	stableFor time.Duration
	inTurn    bool
	notify    func()
	arrived   time.Time

	// Guarded by Engine.mu.
	lane      int // of a query's first evaluation
	trees     []tree
	timer     *time.Timer
	closed    bool
	overLimit bool // as the present Sync has found
	// renewAt, once it has come, is when all evaluations must have begun.
	renewAt time.Time
	// An observation that is Ready on some nodes does not say since when it is on the subscriber's. heldOnNode is
	// set while such a one may be what blocks, and freedOnNode is when that last ended.
	heldOnNode  bool
	freedOnNode time.Time
}

// tree is a requirement's query, with the parts that it has at present.
type tree struct {
	requirement, tenant string
	conclude            func(gates.Result) gates.Result
	*node
}

type node struct {
	entry *entry
	parts []*node
}

// Subscribe starts evaluating the demand, and notifies once straight away: others may have asked the same already.
func (e *Engine) Subscribe(d Demand) *Subscription {
	s := &Subscription{engine: e, stableFor: d.StableFor, inTurn: d.InTurn, notify: d.Notify, arrived: time.Now(), lane: immediate}
	if d.Continues != nil {
		s.arrived = d.Continues.arrived
	}
	if d.Resumed {
		s.lane = bulk
	}
	for requirement, q := range d.Queries {
		t := tree{requirement: requirement, tenant: cmp.Or(d.Tenant, requirement), conclude: q.Conclude}
		e.mu.Lock()
		t.node = &node{entry: e.acquire(s, t.tenant, q.Part)}
		s.trees = append(s.trees, t)
		e.mu.Unlock()
	}
	s.notify()
	return s
}

// Sync asks for any evaluation that is needed to confirm the demand, and says where it stands until then.
func (s *Subscription) Sync() Status {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if s.closed {
		return Status{}
	}
	s.stopTimer()
	s.overLimit = false
	status := Status{Results: make(map[string]gates.Result, len(s.trees)), ReadySince: map[string]time.Time{}, Complete: true}
	var entries []*entry
	allReady := true
	for _, t := range s.trees {
		first := len(entries)
		result := t.conclude(s.syncNode(t.node, t.tenant, &entries))
		if result.State == gates.Failed && s.confirmSince(entries[first:], s.arrived) {
			result = gates.Result{} // a failure ends a pod, so it needs evidence as fresh as a release does
		}
		status.Results[t.requirement] = result
		for _, n := range entries[first:] {
			s.heldOnNode = s.heldOnNode || result.State == gates.Waiting && n.observed.result.NodeLocal != nil
			if result.State == gates.Ready && n.observed.since.After(status.ReadySince[t.requirement]) {
				status.ReadySince[t.requirement] = n.observed.since
			}
		}
		status.Complete, allReady = status.Complete && result.State != "", allReady && result.State == gates.Ready
	}
	status.OverLimit = s.overLimit
	if status.Complete {
		s.lane = immediate
	}
	if allReady && s.heldOnNode {
		s.heldOnNode, s.freedOnNode = false, time.Now()
	}
	if allReady {
		status.Holds = s.confirm(entries)
		status.Stabilising = !status.Holds && s.stableFor > 0
		if status.Holds && !s.renewAt.After(time.Now()) {
			status.Holds = !s.confirmSince(entries, s.renewAt)
		}
	}
	return status
}

// syncNode brings a node's parts into line with its latest evaluation, lists all their entries, and joins their results.
func (s *Subscription) syncNode(n *node, tenant string, entries *[]*entry) gates.Result {
	*entries = append(*entries, n.entry)
	seen := n.entry.observed
	if seen.result.Reason == reasons.TooManyRequirements {
		if s.confirmSince([]*entry{n.entry}, s.arrived) {
			return gates.Result{} // there may be room now
		}
		s.overLimit = true
	}
	if !sameParts(n.parts, seen.parts) {
		if !s.engine.options.Budget.Keep(n, budget.Claim{Namespace: tenant, Bytes: len(seen.parts) * nodeBytes, InTurn: s.inTurn}) {
			s.overLimit = true
			return overLimit()
		}
		before := map[part.Key][]*node{}
		for _, p := range n.parts {
			before[p.entry.part.Key] = append(before[p.entry.part.Key], p)
		}
		n.parts = make([]*node, len(seen.parts))
		for i, p := range seen.parts {
			if kept := before[p.Key]; len(kept) > 0 {
				n.parts[i], before[p.Key] = kept[0], kept[1:]
			} else {
				n.parts[i] = &node{entry: s.engine.acquire(s, tenant, p)}
			}
		}
		for _, dropped := range before {
			s.release(tenant, dropped...)
		}
	}
	if len(n.parts) == 0 {
		return seen.result
	}
	results := make([]gates.Result, len(n.parts))
	for i, p := range n.parts {
		results[i] = s.syncNode(p, tenant, entries)
	}
	return n.entry.part.Join(seen.result, results)
}

// RenewAt has the demand confirmed afresh from that time on, for a subscriber who could not act on it at once.
func (s *Subscription) RenewAt(t time.Time) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.renewAt = t
}

// confirmSince reports whether any of the entries was last evaluated before notBefore.
func (s *Subscription) confirmSince(entries []*entry, notBefore time.Time) (asked bool) {
	for _, n := range entries {
		if n.observed.result.State != "" && n.observed.started.Before(notBefore) {
			n.ask(s, notBefore)
			asked = true
		}
	}
	return asked
}

// confirm reports whether entries that the subscriber accepts held together, and otherwise asks for the evaluations that will tell.
func (s *Subscription) confirm(entries []*entry) bool {
	seen := make([]observation, len(entries))
	for i, n := range entries {
		seen[i] = n.observed
	}
	from := s.arrived
	if s.freedOnNode.After(from) {
		from = s.freedOnNode
	}
	stale, notBefore := settle(seen, from, s.stableFor)
	if wait := time.Until(notBefore); wait > 0 {
		s.timer = time.AfterFunc(wait, s.notify)
	} else {
		for _, i := range stale {
			entries[i].ask(s, notBefore)
		}
	}
	return len(stale) == 0
}

// Close ends the subscription, and the evaluation of whatever nobody else asks.
func (s *Subscription) Close() {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.stopTimer()
	for _, t := range s.trees {
		s.release(t.tenant, t.node)
	}
	s.trees, s.closed = nil, true
}

func (s *Subscription) release(tenant string, nodes ...*node) {
	for _, n := range nodes {
		s.engine.release(s, tenant, n.entry)
		s.engine.options.Budget.Release(n)
		s.release(tenant, n.parts...)
	}
}

func (s *Subscription) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
}
