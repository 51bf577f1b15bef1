package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// waiter is the controller's state for one pod.
type waiter struct {
	pod          *pod // the newest version seen, from the watch or a write; nil until then
	needs        needs
	asker        gates.Waiter
	subscription *engine.Subscription
	history      history
	failures     int
	liftRefusal  string
	alarm        *time.Timer
	said         map[gates.Note]bool
	counted      tally
}

func (c *controller) waiter(key string) *waiter {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.waiters[key]
	if w == nil {
		w = &waiter{history: history{lastWrite: time.Now()}}
		c.waiters[key] = w
	}
	return w
}

func (c *controller) forget(key string) {
	w := c.waiter(key)
	w.unsubscribe()
	w.stopAlarm()
	c.Metrics.recount(&w.counted, tally{})
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiters, key)
}

// see takes in a version of the pod, and starts evaluating afresh if what it asks, or from where, has changed.
func (c *controller) see(w *waiter, p *pod) {
	old := w.pod
	if old != nil && old.newerThan(p) {
		return
	}
	w.pod = p
	if w.subscription != nil && old != p && !c.sameQuestion(w.needs, old, p) {
		c.subscribe(w, askerOf(p))
	}
}

// servesConversion asks again, and says so, if the pod turns out to be a conversion webhook that it waits for.
func (c *controller) servesConversion(w *waiter, results []gates.Result) bool {
	for _, result := range results {
		if asker, serves := w.asker.Serving(result); serves {
			c.subscribe(w, asker)
			return true
		}
	}
	return false
}

// sameQuestion lets stable-for run on through a change of labels that no requirement depends on.
func (c *controller) sameQuestion(n needs, a, b *pod) bool {
	settings := func(p *pod) map[string]string {
		m := maps.Clone(p.Annotations)
		delete(m, names.Verdict)
		return m
	}
	if a.node != b.node || a.queued() != b.queued() || a.gate != nil && a.held != b.held || !maps.Equal(settings(a), settings(b)) {
		return false
	}
	return maps.Equal(a.Labels, b.Labels) ||
		slices.EqualFunc(c.queries(askerOf(a), n), c.queries(askerOf(b), n), func(x, y engine.Query) bool { return x.Key() == y.Key() })
}

func askerOf(p *pod) gates.Waiter {
	return gates.Waiter{Namespace: p.Namespace, Pod: p.Name, Account: p.account, Node: p.node, Labels: p.Labels, Owners: p.OwnerReferences}
}

func (c *controller) queries(asker gates.Waiter, n needs) (queries []engine.Query) {
	for _, r := range n.evaluated() {
		queries = append(queries, countedQuery{gates.Bind(r, asker, c.Policy), r.Kind, c.Metrics})
	}
	return queries
}

func (c *controller) subscribe(w *waiter, asker gates.Waiter) {
	if w.subscription != nil {
		defer w.subscription.Close() // last, so that shared evaluations and their watches live on
	}
	p := w.pod
	w.needs, w.asker = needsOf(p, c.DefaultTimeout), asker
	demand := engine.Demand{Tenant: p.Namespace, Queries: c.queries(asker, w.needs), StableFor: w.needs.spec.StableFor, Notify: c.looker(p.key())}
	// It runs once: when the pod can really start, and beside any checks of its own.
	if p.queued() || p.held && p.gate != nil {
		demand.StableFor = 0
	}
	w.subscription = c.engine.Subscribe(demand)
}

func (c *controller) looker(key string) func() {
	namespace, _, _ := cache.SplitMetaNamespaceKey(key)
	return func() { c.queue.Add(namespace, urgent, key) }
}

func (w *waiter) unsubscribe() {
	if w.subscription != nil {
		w.subscription.Close()
		w.subscription, w.needs = nil, needs{}
	}
}

func (w *waiter) stopAlarm() {
	if w.alarm != nil {
		w.alarm.Stop()
		w.alarm = nil
	}
}

type countedQuery struct {
	gates.Query
	kind    requires.Kind
	metrics *Metrics
}

func (q countedQuery) Check(ctx context.Context, cluster gates.Cluster) gates.Result {
	q.metrics.evaluations.WithLabelValues(string(q.kind)).Inc()
	return q.Query.Check(ctx, cluster)
}
