package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

// reconcile brings one pod up to date. A write that belongs in a less urgent lane goes back in the queue.
func (c *controller) reconcile(ctx context.Context, name cache.ObjectName, lane int) {
	e := c.entry(name)
	e.requeue.Stop()
	object, _, _ := c.pending.GetByKey(name.String())
	if p, pending := object.(metav1.Object); pending {
		if e.uid != "" && e.uid != p.GetUID() || e.pod != nil && e.pod.UID != p.GetUID() {
			c.forget(e)
			e = c.entry(name)
		}
		e.uid = p.GetUID()
	}
	var requeueAt time.Time
	var err error
	switch p := object.(type) {
	case *podstate.Pod:
		e.size = p.Size
		c.observe(e, p)
		requeueAt, err = c.follow(ctx, e, p, lane)
	case *overLimitPod:
		e.size, e.overLimit = p.size, e.overLimit || e.pod == nil || !c.reserve(e.pod)
		requeueAt, err = c.follow(ctx, e, p, lane)
	default:
		err = c.finalize(ctx, e, lane)
	}

	if err != nil {
		conflict := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		requeueAt = e.history.Failed(conflict, time.Now())
		if !conflict && ctx.Err() == nil {
			c.Log.Error(err, "Cannot update the pod; will try again", "pod", name.String())
			c.emitIfRefused(e, err)
			if e.subscription != nil {
				e.subscription.RenewAt(requeueAt)
			}
		}
	}
	if !requeueAt.IsZero() {
		e.requeue.Reset(time.Until(requeueAt))
	}
}

// follow keeps a pod's requirements evaluated, as long as the budget has room for that.
func (c *controller) follow(ctx context.Context, e *podEntry, cached metav1.Object, lane int) (requeueAt time.Time, err error) {
	if !e.overLimit && !isOlder(e.pod, cached) {
		d, status := c.desired(ctx, e)
		if !status.OverLimit {
			return c.sync(ctx, e, d, lane)
		}
	}
	e.overLimit = true
	return c.syncInTurn(ctx, e, cached, lane)
}

// sync makes the update that is due, if any, and says when to look again if nothing happens before.
func (c *controller) sync(ctx context.Context, e *podEntry, d plan.Desired, lane int) (requeueAt time.Time, err error) {
	now := time.Now()
	next := plan.NextUpdate(e.pod, c.withObstacles(e, d), e.history)
	switch {
	case next == nil:
	case next.Due.After(now):
		return earliest(next.Due, d.Deadline), nil
	case next.Lane > lane:
		c.enqueue(e.name, next.Lane)
	default:
		err = c.apply(ctx, e, next, now) // the watch reports the write, which brings the pod back here
	}
	return d.Deadline, err
}

// earliest takes a zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (c *controller) desired(ctx context.Context, e *podEntry) (plan.Desired, engine.Status) {
	p := e.pod
	if !p.Undecided() {
		e.unsubscribe()
		e.countIn(c.Metrics.gaugesOf(p, plan.Requirements{}, nil))
		return plan.ForState(p, p.State(time.Now())), engine.Status{}
	}
	if e.subscription == nil {
		c.subscribe(e, nil)
	}
	status := e.subscription.Sync()
	retryAt := c.remember(ctx, e, &status)
	e.countIn(c.Metrics.gaugesOf(p, e.wanted, status.Results))
	for _, note := range notesFor(e.wanted, status.Results, p.Verdict) {
		c.emitOnce(e, note)
	}
	d := plan.Decide(p, e.wanted, status, time.Now())
	d.Deadline = earliest(d.Deadline, retryAt)
	return d, status
}

// withObstacles adds what keeps a pod waiting besides its requirements: a deadlock, or a refusal to remove its scheduling gate.
func (c *controller) withObstacles(e *podEntry, d plan.Desired) plan.Desired {
	waits := d.Action == plan.NoAction && slices.Contains([]string{podstate.ReasonWaiting, podstate.ReasonInPodChecks, podstate.ReasonTimedOut}, d.Reason)
	if cycle := c.deadlockOf(e.pod); cycle != "" && waits && e.pod.Undecided() {
		d.Condition = podstate.Unmet(d.Reason, "Deadlock: %s. %s", cycle, d.Message)
		c.emitOnce(e, gates.Note{Warning: true, Reason: reasons.Deadlock, Message: cycle + ". Remove one of these requirements, or release one of the pods."})
	}
	if d.Action == plan.Ungate && d.Status != "" && e.ungateRefusal != "" && d.Reason != podstate.ReasonTimedOut {
		d.Condition = podstate.Unmet(podstate.ReasonRefused, "The pod may be scheduled, but the API server refuses to remove its scheduling gate; readygate keeps trying: %s", e.ungateRefusal)
	}
	return d
}

func (c *controller) apply(ctx context.Context, e *podEntry, next *plan.Update, now time.Time) (err error) {
	before, after := e.pod, e.pod
	if !next.OnlyUngate {
		patch := before.SetState(next.State, now)
		if next.Action == plan.Fail {
			patch = before.Fail(next.State, now)
		}
		after, err = c.patchPod(ctx, e, patch)
		if err != nil {
			return err
		}
		e.history.Wrote(before, next, now)
		c.observe(e, after)
	}
	if next.Action == plan.Ungate {
		err = c.ungate(ctx, e)
	}
	// A release is not announced while the scheduling gate cannot be removed.
	if after.Condition != before.Condition && (e.ungateRefusal == "" || after.Condition.Status == corev1.ConditionFalse) {
		c.reportTransition(before, after, now)
	}
	if err == nil {
		e.history.Backoff = plan.Backoff{}
	}
	return err
}

func (c *controller) ungate(ctx context.Context, e *podEntry) error {
	after, err := c.patchPod(ctx, e, e.pod.Ungate())
	if err == nil {
		e.ungateRefusal = ""
		c.observe(e, after)
	} else if isRefusal(err) && e.ungateRefusal == "" { // keep the first wording, or each new one would cost a write
		e.ungateRefusal = explainRefusal(e.pod, err)
	}
	return err
}
