package controller

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/injector/controller/capacity"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

// overLimitPod is all that is cached of a pod for which there is no capacity. The pod is read live when it needs a write.
type overLimitPod struct {
	metav1.ObjectMeta
	request capacity.Request
	due     time.Time // when it needs a write, or zero
}

// summarise returns the form in which a pod is cached.
func (c *controller) summarise(p *podstate.Pod) metav1.Object {
	request := capacity.RequestOf(p)
	if c.capacity.Reserve(p.UID, request) {
		return p
	}
	now := time.Now()
	d := c.desiredOverLimit(p, now)
	stub := &overLimitPod{request: request, due: d.Deadline, ObjectMeta: metav1.ObjectMeta{
		Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion, CreationTimestamp: p.CreationTimestamp,
	}}
	if next := plan.NextUpdate(p, d, plan.History{}); next != nil && !next.Repeats(p) {
		stub.due = now
	}
	return stub
}

// desiredOverLimit says why the pod is not checked. Its time-out runs all the same.
func (c *controller) desiredOverLimit(p *podstate.Pod, now time.Time) plan.Desired {
	if !p.Undecided() {
		return plan.ForState(p, p.State(now))
	}
	all := plan.RequirementsOf(p, c.DefaultTimeout)
	status := engine.Status{Results: map[string]gates.Result{}, Complete: true, Holds: true}
	for _, r := range all.Requirements {
		if plan.Evaluates(r, p.Node) {
			status.Holds, status.Results[r.String()] = false, engine.OverLimit(c.Capacity)
		}
	}
	return plan.Decide(p, all, status, now)
}

// syncOverLimit also serves a pod that has since been admitted, until its next change caches it whole.
func (c *controller) syncOverLimit(ctx context.Context, e *podEntry, stub *overLimitPod, lane int) (requeueAt time.Time, err error) {
	admitted := c.capacity.Has(stub.UID)
	switch {
	case admitted && e.subscription != nil && !isOlder(e.pod, stub):
		return c.sync(ctx, e, c.desired(ctx, e), lane)
	case !admitted && (stub.due.IsZero() || stub.due.After(time.Now())):
		c.forget(e)
		return time.Time{}, nil
	case lane < plan.Status:
		c.enqueue(e.name, plan.Status)
		return time.Time{}, nil
	}
	p, err := c.pods.Get(ctx, stub.Namespace, stub.Name)
	if err != nil || p.UID != stub.UID {
		return time.Time{}, err
	}
	c.observe(e, p)
	if admitted {
		return c.sync(ctx, e, c.desired(ctx, e), lane)
	}
	e.unsubscribe()
	requeueAt, err = c.sync(ctx, e, c.desiredOverLimit(p, time.Now()), lane)
	if err == nil && e.history.RetryAt.IsZero() {
		c.forget(e)
		return time.Time{}, nil
	}
	return requeueAt, err
}

// admitOverLimit gives free capacity to the pods that have waited longest, and enqueues those whose time-out has come.
func (c *controller) admitOverLimit(ctx context.Context) {
	defer c.Metrics.overLimit.Set(0)
	oldestFirst := func(a, b *overLimitPod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
	lastRound := time.Now()
	for sleep(ctx, time.Second) {
		now, refused := time.Now(), 0
		backlog := slices.SortedFunc(cached[*overLimitPod](c.pending), oldestFirst)
		c.capacity.ClearBacklog()
		for _, stub := range backlog {
			if c.capacity.Has(stub.UID) {
				continue
			}
			admitted := c.admit(stub)
			if !admitted {
				refused++
			}
			if admitted || !stub.due.Before(lastRound) && stub.due.Before(now) {
				c.enqueue(cache.MetaObjectToName(stub), plan.Status)
			}
		}
		c.Metrics.overLimit.Set(float64(refused))
		lastRound = now
	}
}

func (c *controller) admit(stub *overLimitPod) bool {
	if !c.capacity.Reserve(stub.UID, stub.request) {
		return false
	}
	if object, pending, _ := c.pending.Get(stub); !pending || object.(metav1.Object).GetUID() != stub.UID {
		c.capacity.Release(stub.UID) // it was deleted after the backlog was listed
	}
	return true
}

func (c *controller) releaseLeakedCapacity(ctx context.Context) {
	for sleep(ctx, time.Minute) {
		pending := sets.New[types.UID]()
		for p := range cached[metav1.Object](c.pending) {
			pending.Insert(p.GetUID())
		}
		c.capacity.ReleaseUncached(pending)
	}
}
