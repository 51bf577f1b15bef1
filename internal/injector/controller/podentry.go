package controller

import (
	"maps"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
)

// podEntry is the controller's state for one pod.
type podEntry struct {
	name cache.ObjectName
	pod  *podstate.Pod // the newest version seen, from the watch or a write; nil until then
	// These are known even while pod is nil.
	uid  types.UID
	size int

	// What is being evaluated for it.
	wanted       plan.Requirements
	subscription *engine.Subscription

	// What applies while it does not fit the budget.
	turns     turns
	overLimit bool
	inTurn    chan struct{} // during a turn, takes the engine's notifications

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
	switch {
	case e.subscription == nil || old == p:
	case !asksTheSame(old, p):
		c.subscribe(e, nil)
	case !maps.Equal(old.Labels, p.Labels):
		c.subscribe(e, e.subscription) // labels tell which Services the pod is behind, and are no reason to restart stable-for
	}
}

func isOlder(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

func asksTheSame(a, b *podstate.Pod) bool {
	settings := func(p *podstate.Pod) map[string]string {
		m := maps.Clone(p.Annotations)
		delete(m, names.Verdict)
		return m
	}
	return a.Node == b.Node && a.Queued() == b.Queued() && (a.Gate == nil || a.SchedulingGated == b.SchedulingGated) && maps.Equal(settings(a), settings(b))
}

func (c *controller) queries(p *podstate.Pod, all plan.Requirements) engine.Queries {
	waiter := query.Waiter{
		Namespace: p.Namespace, Pod: p.Name, Account: p.Account, Node: p.Node, Labels: p.Labels, Owners: p.OwnerReferences,
		App:          query.App{UID: p.UID, Created: p.CreationTimestamp.Time, Images: p.Images},
		FromPolicies: policy.Added(p.Annotations[names.Requires]),
	}
	queries := engine.Queries{}
	for _, r := range all.Requirements {
		if plan.Evaluates(r, p.Node) {
			queries[r.String()] = query.Bind(r, waiter, c.Policy)
		}
	}
	return queries
}

func (c *controller) subscribe(e *podEntry, continues *engine.Subscription) {
	if e.subscription != nil {
		defer e.subscription.Close() // last, so that shared evaluations and their watches live on
	}
	p := e.pod
	e.wanted = plan.RequirementsOf(p, c.DefaultTimeout)
	demand := engine.Demand{Tenant: p.Namespace, Queries: c.queries(p, e.wanted), StableFor: e.wanted.StableFor, Notify: func() { c.enqueue(e.name, plan.Urgent) }}
	if turn := e.inTurn; turn != nil {
		demand.InTurn, demand.Notify = true, func() {
			select {
			case turn <- struct{}{}:
			default:
			}
		}
	}
	demand.Continues = continues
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
