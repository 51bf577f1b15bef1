package controller

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

// unseated is all that is kept of a pod for which there is no room. It is read live when something is due.
type unseated struct {
	metav1.ObjectMeta
	claim claim
	due   time.Time // when it needs a write, or zero
}

// summarise returns the form in which a pod is cached.
func (c *controller) summarise(p *podstate.Pod) metav1.Object {
	claim := claimOf(p)
	if c.seats.take(p.UID, claim) {
		return p
	}
	now := time.Now()
	d := c.desiredUnseated(p, now)
	u := &unseated{claim: claim, due: d.Deadline}
	u.Namespace, u.Name, u.UID, u.ResourceVersion, u.CreationTimestamp = p.Namespace, p.Name, p.UID, p.ResourceVersion, p.CreationTimestamp
	if next := nextUpdate(p, d, history{}); next != nil && !next.repeat {
		u.due = now
	}
	return u
}

// desiredUnseated says why the pod is not checked. Its time-out runs all the same.
func (c *controller) desiredUnseated(p *podstate.Pod, now time.Time) desired {
	if !p.Undecided() {
		return desire(p, p.State(now))
	}
	n, status := needsOf(p, c.DefaultTimeout), engine.Status{Results: map[string]gates.Result{}, Complete: true, Holds: true}
	for _, r := range n.spec.Requirements {
		if n.evaluates(r) {
			status.Holds, status.Results[r.String()] = false, engine.OverLimit(c.Capacity)
		}
	}
	return decide(p, n, status, now)
}

// syncUnseated also serves a pod that has since got its seats, until its next change puts it in the cache whole.
func (c *controller) syncUnseated(ctx context.Context, e *podEntry, u *unseated, lane int) (requeueAt time.Time, err error) {
	key, seated := cache.MetaObjectToName(u).String(), c.seats.has(u.UID)
	switch {
	case seated && e.subscription != nil && !isOlder(e.pod, u):
		return c.sync(ctx, e, c.desired(ctx, e), lane)
	case !seated && (u.due.IsZero() || u.due.After(time.Now())):
		c.forget(key)
		return requeueAt, nil
	case lane < informative:
		c.queue.Add(u.Namespace, informative, key)
		return requeueAt, nil
	}
	p, err := c.pods.Get(ctx, u.Namespace, u.Name)
	if err != nil || p.UID != u.UID {
		return requeueAt, err
	}
	if c.observe(e, p); seated {
		return c.sync(ctx, e, c.desired(ctx, e), lane)
	}
	e.unsubscribe()
	if requeueAt, err = c.sync(ctx, e, c.desiredUnseated(p, time.Now()), lane); err == nil && e.history.retryAt.IsZero() {
		c.forget(key)
		return time.Time{}, nil
	}
	return requeueAt, err
}

// attendUnseated gives free seats to the pods that have waited longest, and enqueues those whose time-out has come.
func (c *controller) attendUnseated(ctx context.Context) {
	defer c.Metrics.unseated.Set(0)
	for last, swept := time.Now(), time.Now(); pause(ctx, time.Second); {
		now, left := time.Now(), 0
		oldestFirst := func(a, b *unseated) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }
		waiting := slices.SortedFunc(cached[*unseated](c.pending), oldestFirst)
		c.seats.reopen()
		for _, u := range waiting {
			if c.seats.has(u.UID) {
				continue
			}
			seated := c.seat(u)
			if !seated {
				left++
			}
			if seated || !u.due.Before(last) && u.due.Before(now) {
				c.queue.Add(u.Namespace, informative, cache.MetaObjectToName(u).String())
			}
		}
		c.Metrics.unseated.Set(float64(left))
		if last = now; now.Sub(swept) > time.Minute {
			c.seats.sweep(cached[metav1.Object](c.pending))
			swept = now
		}
	}
}

// seat leaves no seats with a pod that has gone since it was listed.
func (c *controller) seat(u *unseated) bool {
	if !c.seats.take(u.UID, u.claim) {
		return false
	}
	if object, pending, _ := c.pending.Get(u); !pending || object.(metav1.Object).GetUID() != u.UID {
		c.seats.vacate(u.UID)
	}
	return true
}
