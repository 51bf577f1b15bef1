package controller

import (
	"maps"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// podEntry is the controller's state for one pod.
type podEntry struct {
	name cache.ObjectName
	pod  *podstate.Pod // the newest version seen, from the watch or a write; nil until then

	// What is being evaluated for it.
	wanted       plan.Requirements
	waiter       gates.Waiter
	subscription *engine.Subscription

	// What has been written for it.
	history       plan.History
	ungateRefusal string
	records       recordWrites
	emitted       []gates.Note
	gauges        []prometheus.Gauge

	requeue *time.Timer
}

func (c *controller) entry(name cache.ObjectName) *podEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[name] == nil {
		requeue := time.AfterFunc(math.MaxInt64, func() { c.enqueue(name, plan.Urgent) }) // reconcile sets the time
		c.entries[name] = &podEntry{name: name, history: plan.History{LastWrite: time.Now()}, requeue: requeue}
	}
	return c.entries[name]
}

func (c *controller) forget(e *podEntry) {
	e.unsubscribe()
	e.requeue.Stop()
	e.countIn(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, e.name)
}

// observe takes a version of the pod, and subscribes again if that changes what must be evaluated.
func (c *controller) observe(e *podEntry, p *podstate.Pod) {
	old := e.pod
	if old != nil && isOlder(p, old) {
		return
	}
	e.pod = p
	if e.subscription != nil && old != p && !c.sameQueries(e.wanted, old, p) {
		c.subscribe(e, waiterOf(p))
	}
}

func isOlder(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

// servesConversion reports whether the pod turns out to serve a conversion webhook that it waits for. If so, it subscribes again without that wait.
func (c *controller) servesConversion(e *podEntry, results map[string]gates.Result) bool {
	for _, result := range results {
		if waiter, serves := e.waiter.Serving(result); serves {
			c.subscribe(e, waiter)
			return true
		}
	}
	return false
}

// sameQueries reports whether a subscription for a also serves b. A new one would restart stable-for.
func (c *controller) sameQueries(all plan.Requirements, a, b *podstate.Pod) bool {
	settings := func(p *podstate.Pod) map[string]string {
		m := maps.Clone(p.Annotations)
		delete(m, names.Verdict)
		return m
	}
	if a.Node != b.Node || a.Queued() != b.Queued() || a.Gate != nil && a.SchedulingGated != b.SchedulingGated || !maps.Equal(settings(a), settings(b)) {
		return false
	}
	return maps.Equal(a.Labels, b.Labels) ||
		maps.EqualFunc(c.queries(waiterOf(a), all), c.queries(waiterOf(b), all), func(x, y engine.Query) bool { return x.Key() == y.Key() })
}

func waiterOf(p *podstate.Pod) gates.Waiter {
	return gates.Waiter{
		Namespace: p.Namespace, Pod: p.Name, Account: p.Account, Node: p.Node, Labels: p.Labels, Owners: p.OwnerReferences,
		App: gates.App{UID: p.UID, Created: p.CreationTimestamp.Time, Images: p.Images},
	}
}

func (c *controller) queries(waiter gates.Waiter, all plan.Requirements) engine.Queries {
	queries, _ := engine.Bind(all.Requirements, func(r requires.Requirement) (engine.Query, error) {
		if !plan.Evaluates(r, waiter.Node) {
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
	e.wanted, e.waiter = plan.RequirementsOf(p, c.DefaultTimeout), waiter
	demand := engine.Demand{Tenant: p.Namespace, Queries: c.queries(waiter, e.wanted), StableFor: e.wanted.StableFor, Notify: func() { c.enqueue(e.name, plan.Urgent) }}
	demand.Resumed = e.subscription == nil && p.Condition.Status != ""
	if stableForComesLater(p) {
		demand.StableFor = 0
	}
	e.subscription = c.engine.Subscribe(demand)
}

// stableForComesLater is true while meeting the requirements would not start the pod. Stable-for runs once, in the last stage.
func stableForComesLater(p *podstate.Pod) bool {
	return p.Queued() || p.SchedulingGated && p.Gate != nil
}

func (e *podEntry) unsubscribe() {
	if e.subscription != nil {
		e.subscription.Close()
		e.subscription, e.wanted = nil, plan.Requirements{}
	}
}
