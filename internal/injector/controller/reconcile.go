package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
)

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// reconcile brings one pod up to date. A write that ranks below the priority it was taken at goes back in the queue.
func (c *controller) reconcile(ctx context.Context, key string, priority int) {
	w := c.waiter(key)
	w.stopAlarm()
	var revisit time.Time
	var err error
	if cached, pending, _ := c.pending.GetByKey(key); pending {
		p := cached.(*pod)
		if w.pod != nil && w.pod.UID != p.UID {
			c.forget(key)
			w = c.waiter(key)
		}
		c.see(w, p)
		revisit, err = c.advance(ctx, w, priority)
	} else if err = c.seeOff(ctx, key, w, priority); err == nil {
		return
	}

	if err == nil {
		w.failures = 0
	} else {
		revisit = time.Now().Add(min(firstRetry<<min(w.failures, 8), lastRetry))
		w.failures++
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
			c.Log.Error(err, "Cannot update the pod; will try again", "pod", key)
			c.sayIfRefused(w, err)
		}
	}
	if !revisit.IsZero() {
		w.alarm = time.AfterFunc(time.Until(revisit), c.looker(key))
	}
}

// advance makes the write that is due, if any, and says when to look again if nothing happens before.
func (c *controller) advance(ctx context.Context, w *waiter, priority int) (revisit time.Time, err error) {
	p, now := w.pod, time.Now()
	d := c.judge(w, now)
	if d.goal == nil {
		return d.revisit, nil
	}
	c.explainStandstill(w, d.goal)
	next := plan(p, *d.goal, w.history)
	switch {
	case next == nil:
	case next.due.After(now):
		if d.revisit.IsZero() || next.due.Before(d.revisit) {
			return next.due, nil
		}
	case next.priority > priority:
		c.queue.Add(p.Namespace, next.priority, p.key())
	default:
		// The watch reports the write, which brings the pod back here.
		return d.revisit, c.apply(ctx, w, next, now)
	}
	return d.revisit, nil
}

func (c *controller) judge(w *waiter, now time.Time) decision {
	stored := verdict.Parse(w.pod.Annotations[names.Verdict])
	if !undecided(w.pod, stored) {
		w.unsubscribe()
		c.Metrics.recount(&w.counted, tallyOfInPodChecks(w.pod, stored))
		return conclude(w.pod, stored, now)
	}
	if w.subscription == nil {
		c.subscribe(w, askerOf(w.pod))
	}
	status := w.subscription.Status()
	if stored.State == verdict.Ready && !w.pod.held {
		c.Metrics.recount(&w.counted, tallyOfInPodChecks(w.pod, stored))
	} else {
		c.Metrics.recount(&w.counted, tallyOf(w.pod, w.needs, status.Results))
	}
	if c.servesConversion(w, status.Results) {
		return decision{}
	}
	for _, note := range notesFor(w.needs, status.Results, stored) {
		c.sayOnce(w, note)
	}
	return decide(w.pod, w.needs, status, now)
}

// explainStandstill adds what keeps a pod waiting besides its requirements: a refusal of its release, or a deadlock.
func (c *controller) explainStandstill(w *waiter, g *goal) {
	waits := slices.Contains([]string{reasonWaiting, reasonInPodChecks, reasonTimedOut}, g.condition.reason) && undecided(w.pod, g.verdict)
	if loop := c.deadlocks.of(w.pod); loop != "" && waits && !g.lift && !g.fail {
		g.condition = unmet(g.condition.reason, "Deadlock: "+loop+". "+g.condition.message)
		c.sayOnce(w, gates.Note{Warning: true, Reason: "Deadlock", Message: loop + ". Remove one of these requirements, or release one of the pods."})
	}
	if g.lift && w.liftRefusal != "" && g.condition.reason != reasonTimedOut {
		g.condition = unmet(reasonRefused, "The pod may be scheduled, but readygate is refused the removal of its scheduling gate, and keeps trying: "+w.liftRefusal)
	}
}

func (c *controller) apply(ctx context.Context, w *waiter, next *write, now time.Time) error {
	before := w.pod
	if next.status {
		after, err := c.send(ctx, before, verdictPatch(before, next, now), "status")
		if err != nil {
			return err
		}
		w.history = w.history.after(next, now)
		c.see(w, after)
		if after.condition != before.condition {
			// After the lift, which is what the pod is waiting for.
			defer func() {
				if w.liftRefusal == "" || after.condition.status == corev1.ConditionFalse {
					c.announce(before, after, now)
				}
			}()
		}
	}
	if next.lift {
		after, err := c.send(ctx, before, liftPatch(w.pod))
		if isRefusal(err) && w.liftRefusal == "" { // the first words only, or each new wording would be written
			w.liftRefusal = err.Error()
		}
		if err != nil {
			return err
		}
		w.liftRefusal = ""
		c.see(w, after)
	}
	return nil
}

// seeOff gives a pod that is no longer Pending its last condition. The watch does not say how such a pod left.
func (c *controller) seeOff(ctx context.Context, key string, w *waiter, priority int) error {
	w.unsubscribe()
	if w.pod != nil && (w.pod.DeletionTimestamp != nil || w.pod.condition.status == corev1.ConditionTrue && (w.pod.gate == nil || w.pod.gate.passed)) {
		c.forget(key)
		return nil
	}
	namespace, name, _ := cache.SplitMetaNamespaceKey(key)
	if priority < informative {
		c.queue.Add(namespace, informative, key)
		return nil
	}

	getCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	current, err := c.core.Pods(namespace).Get(getCtx, name, metav1.GetOptions{})
	if err == nil {
		w.pod = trim(current)
		if last := lastWrite(w.pod, time.Now()); last != nil {
			err = c.apply(ctx, w, last, time.Now())
		} else if hiddenFromWatch(w.pod) {
			_, err = c.send(ctx, w.pod, labelPatch(w.pod), "status")
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.forget(key)
	return nil
}

// lastWrite is what a pod that the watch no longer covers is owed, if anything.
func lastWrite(p *pod, now time.Time) *write {
	stored := verdict.Parse(p.Annotations[names.Verdict])
	diedAtGate := p.phase == corev1.PodFailed && p.gate != nil && (p.gate.refusal != "" || p.gate.timedOut && !p.gate.passed)
	if p.phase == corev1.PodPending || p.condition.status == corev1.ConditionTrue && !diedAtGate || undecided(p, stored) {
		return nil
	}
	d := conclude(p, stored, now)
	if d.goal == nil {
		return nil
	}
	return plan(p, *d.goal, history{})
}

// hiddenFromWatch is true of a pod that is still held but has lost its label, and so would wait for ever.
func hiddenFromWatch(p *pod) bool {
	_, labelled := p.Labels[names.GatedLabel]
	return !labelled && (p.held && !p.ended() || undecided(p, verdict.Parse(p.Annotations[names.Verdict])))
}
