package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// reconcile brings one pod up to date. A write that ranks below the priority it was taken at goes back in the queue.
func (c *controller) reconcile(ctx context.Context, key string, priority int) {
	e := c.entry(key)
	e.stopRequeue()
	var requeueAt time.Time
	var err error
	if cached, pending, _ := c.pending.GetByKey(key); pending {
		p := cached.(*podstate.Pod)
		if e.pod != nil && e.pod.UID != p.UID {
			c.forget(key)
			e = c.entry(key)
		}
		c.observe(e, p)
		requeueAt, err = c.sync(ctx, e, priority)
	} else if err = c.finalize(ctx, key, e, priority); err == nil {
		return
	}

	if err == nil {
		e.failures = 0
	} else {
		requeueAt = time.Now().Add(min(firstRetry<<min(e.failures, 8), lastRetry))
		e.failures++
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			c.Log.Error(err, "Cannot update the pod; will try again", "pod", key)
			c.recordIfRefused(e, err)
		}
	}
	if !requeueAt.IsZero() {
		e.requeue = time.AfterFunc(time.Until(requeueAt), c.enqueuer(key))
	}
}

// sync makes the update that is due, if any, and says when to look again if nothing happens before.
func (c *controller) sync(ctx context.Context, e *podEntry, priority int) (requeueAt time.Time, err error) {
	p, now := e.pod, time.Now()
	d := c.explainStandstill(e, c.desired(e, now))
	switch next := nextUpdate(p, d, e.history); {
	case next == nil:
	case next.due.After(now):
		if d.Deadline.IsZero() || next.due.Before(d.Deadline) {
			return next.due, nil
		}
	case next.priority > priority:
		c.queue.Add(p.Namespace, next.priority, p.Key())
	default:
		// The watch reports the write, which brings the pod back here.
		return d.Deadline, c.apply(ctx, e, next, now)
	}
	return d.Deadline, nil
}

func (c *controller) desired(e *podEntry, now time.Time) desired {
	p := e.pod
	if !p.Undecided() {
		e.unsubscribe()
		c.Metrics.recount(&e.counted, tallyOf(p, needs{}, nil))
		return desire(p, p.State(now))
	}
	if e.subscription == nil {
		c.subscribe(e, waiterOf(p))
	}
	status := e.subscription.Sync()
	c.Metrics.recount(&e.counted, tallyOf(p, e.needs, status.Results))
	if c.servesConversion(e, status.Results) {
		return desired{}
	}
	for _, note := range notesFor(e.needs, status.Results, p.Verdict()) {
		c.recordOnce(e, note)
	}
	return decide(p, e.needs, status, now)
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
	return nil
}
