package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

// reconcile brings one pod up to date. A write that belongs in a later lane goes back in the queue.
func (c *controller) reconcile(ctx context.Context, key string, lane int) {
	e := c.entry(key)
	e.stopRequeue()
	object, _, _ := c.pending.GetByKey(key)
	if p, pending := object.(metav1.Object); pending && e.pod != nil && e.pod.UID != p.GetUID() {
		c.forget(key)
		e = c.entry(key)
	}
	var requeueAt time.Time
	var err error
	switch p := object.(type) {
	case *podstate.Pod:
		c.observe(e, p)
		requeueAt, err = c.sync(ctx, e, c.desired(ctx, e), lane)
	case *unseated:
		requeueAt, err = c.syncUnseated(ctx, e, p, lane)
	default:
		err = c.finalize(ctx, key, e, lane)
	}

	if err != nil {
		raced := apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		if e.history, requeueAt = e.history.afterFailure(raced, time.Now()); !raced && ctx.Err() == nil {
			c.Log.Error(err, "Cannot update the pod; will try again", "pod", key)
			c.recordIfRefused(e, err)
			if e.subscription != nil {
				e.subscription.RenewAt(requeueAt)
			}
		}
	}
	if !requeueAt.IsZero() {
		e.requeue = time.AfterFunc(time.Until(requeueAt), c.enqueuer(key))
	}
}

// sync makes the update that is due, if any, and says when to look again if nothing happens before.
func (c *controller) sync(ctx context.Context, e *podEntry, d desired, lane int) (requeueAt time.Time, err error) {
	p, now := e.pod, time.Now()
	d = c.explainStandstill(e, d)
	switch next := nextUpdate(p, d, e.history); {
	case next == nil:
	case next.due.After(now):
		if d.Deadline.IsZero() || next.due.Before(d.Deadline) {
			return next.due, nil
		}
	case next.lane > lane:
		c.queue.Add(p.Namespace, next.lane, p.Key())
	default:
		// The watch reports the write, which brings the pod back here.
		return d.Deadline, c.apply(ctx, e, next, now)
	}
	return d.Deadline, nil
}

func (c *controller) desired(ctx context.Context, e *podEntry) desired {
	p := e.pod
	if !p.Undecided() {
		e.unsubscribe()
		c.Metrics.recount(&e.counted, tallyOf(p, needs{}, nil))
		return desire(p, p.State(time.Now()))
	}
	if e.subscription == nil {
		c.subscribe(e, waiterOf(p))
	}
	status := e.subscription.Sync()
	retryAt := c.remember(ctx, e, &status)
	c.Metrics.recount(&e.counted, tallyOf(p, e.needs, status.Results))
	if c.servesConversion(e, status.Results) {
		return desired{}
	}
	for _, note := range notesFor(e.needs, status.Results, p.Verdict()) {
		c.recordOnce(e, note)
	}
	d := decide(p, e.needs, status, time.Now())
	if !retryAt.IsZero() && (d.Deadline.IsZero() || retryAt.Before(d.Deadline)) {
		d.Deadline = retryAt
	}
	return d
}

// explainStandstill adds what keeps a pod waiting besides its requirements: a refusal of its release, or a deadlock.
func (c *controller) explainStandstill(e *podEntry, d desired) desired {
	waits := slices.Contains([]string{podstate.ReasonWaiting, podstate.ReasonInPodChecks, podstate.ReasonTimedOut}, d.Reason) && e.pod.Undecided()
	if loop := c.deadlocks.of(e.pod); loop != "" && waits && !d.ungate && !d.fail {
		d.Condition = podstate.Unmet(d.Reason, "Deadlock: %s. %s", loop, d.Message)
		c.recordOnce(e, gates.Note{Warning: true, Reason: "Deadlock", Message: loop + ". Remove one of these requirements, or release one of the pods."})
	}
	if d.ungate && d.Status != "" && e.ungateRefusal != "" && d.Reason != podstate.ReasonTimedOut {
		d.Condition = podstate.Unmet(podstate.ReasonRefused, "The pod may be scheduled, but readygate is refused the removal of its scheduling gate, and keeps trying: %s", e.ungateRefusal)
	}
	return d
}

func (c *controller) apply(ctx context.Context, e *podEntry, next *update, now time.Time) error {
	before := e.pod
	if next.record {
		after, err := c.pods.Patch(ctx, before, before.Record(next.State, next.fail, now))
		if err != nil {
			return err
		}
		e.history = e.history.after(next, now)
		c.observe(e, after)
		if after.Condition != before.Condition {
			// After the ungating, which is what the pod is waiting for.
			defer func() {
				if e.ungateRefusal == "" || after.Condition.Status == corev1.ConditionFalse {
					c.recordTransition(before, after, now)
				}
			}()
		}
	}
	if next.ungate {
		after, err := c.pods.Patch(ctx, before, e.pod.Ungate())
		if isRefusal(err) && e.ungateRefusal == "" { // the first words only, or each new wording would be written
			e.ungateRefusal = err.Error()
		}
		if err != nil {
			return err
		}
		e.ungateRefusal = ""
		c.observe(e, after)
	}
	e.history.failures, e.history.retryAt = 0, time.Time{}
	return nil
}
