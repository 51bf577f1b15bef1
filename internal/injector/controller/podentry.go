package controller

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// podEntry is the controller's state for one pod.
type podEntry struct {
	pod           *podstate.Pod // the newest version seen, from the watch or a write; nil until then
	needs         needs
	waiter        gates.Waiter
	subscription  *engine.Subscription
	history       history
	ungateRefusal string
	requeue       *time.Timer
	recorded      map[gates.Note]bool
	memory        memory
	counted       tally
}

func (c *controller) entry(key string) *podEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		e = &podEntry{history: history{lastWrite: time.Now()}}
		c.entries[key] = e
	}
	return e
}

func (c *controller) forget(key string) {
	e := c.entry(key)
	e.unsubscribe()
	e.stopRequeue()
	c.Metrics.recount(&e.counted, tally{})
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}

// observe takes in a version of the pod, and starts evaluating afresh if what it asks, or from where, has changed.
func (c *controller) observe(e *podEntry, p *podstate.Pod) {
	old := e.pod
	if old != nil && isOlder(p, old) {
		return
	}
	e.pod = p
	if e.subscription != nil && old != p && !c.sameQuestion(e.needs, old, p) {
		c.subscribe(e, waiterOf(p))
	}
}

func isOlder(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

// servesConversion asks again, and says so, if the pod turns out to be a conversion webhook that it waits for.
func (c *controller) servesConversion(e *podEntry, results map[string]gates.Result) bool {
	for _, result := range results {
		if waiter, serves := e.waiter.Serving(result); serves {
			c.subscribe(e, waiter)
			return true
		}
	}
	return false
}

// sameQuestion lets stable-for run on through a change of labels that no requirement depends on.
func (c *controller) sameQuestion(n needs, a, b *podstate.Pod) bool {
	settings := func(p *podstate.Pod) map[string]string {
		m := maps.Clone(p.Annotations)
		delete(m, names.Verdict)
		return m
	}
	if a.Node != b.Node || a.Queued() != b.Queued() || a.Gate != nil && a.SchedulingGated != b.SchedulingGated || !maps.Equal(settings(a), settings(b)) {
		return false
	}
	return maps.Equal(a.Labels, b.Labels) ||
		maps.EqualFunc(c.queries(waiterOf(a), n), c.queries(waiterOf(b), n), func(x, y engine.Query) bool { return x.Key() == y.Key() })
}

func waiterOf(p *podstate.Pod) gates.Waiter {
	return gates.Waiter{
		Namespace: p.Namespace, Pod: p.Name, Account: p.Account, Node: p.Node, Labels: p.Labels, Owners: p.OwnerReferences,
		App: gates.App{UID: p.UID, Created: p.CreationTimestamp.Time, Images: p.Images},
	}
}

func (c *controller) queries(waiter gates.Waiter, n needs) engine.Queries {
	queries, _ := engine.Bind(n.spec.Requirements, func(r requires.Requirement) (engine.Query, error) {
		if !n.evaluates(r) {
			return nil, nil
		}
		return gates.Bind(r, waiter, c.Policy), nil
	})
	return queries
}

func (c *controller) subscribe(e *podEntry, waiter gates.Waiter) {
	if e.subscription != nil {
		defer e.subscription.Close() // last, so that shared evaluations and their watches live on
	}
	p := e.pod
	e.needs, e.waiter = needsOf(p, c.DefaultTimeout), waiter
	demand := engine.Demand{Tenant: p.Namespace, Queries: c.queries(waiter, e.needs), StableFor: e.needs.spec.StableFor, Notify: c.enqueuer(p.Key())}
	demand.Resumed = e.subscription == nil && p.Condition.Status != ""
	if stableForComesLater(p) {
		demand.StableFor = 0
	}
	e.subscription = c.engine.Subscribe(demand)
}

// stableForComesLater has it run once: when the pod can really start, and beside any checks of its own.
func stableForComesLater(p *podstate.Pod) bool {
	return p.Queued() || p.SchedulingGated && p.Gate != nil
}

func (c *controller) enqueuer(key string) func() {
	namespace, _, _ := cache.SplitMetaNamespaceKey(key)
	return func() { c.queue.Add(namespace, urgent, key) }
}

func (e *podEntry) unsubscribe() {
	if e.subscription != nil {
		e.subscription.Close()
		e.subscription, e.needs = nil, needs{}
	}
}

func (e *podEntry) stopRequeue() {
	if e.requeue != nil {
		e.requeue.Stop()
		e.requeue = nil
	}
}
