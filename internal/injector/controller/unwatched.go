package controller

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
)

const listRetry = 15 * time.Second

// listUnwatched looks once at the pods that the watch does not cover, for what happened while there was no leader.
func (c *controller) listUnwatched(ctx context.Context, synced cache.InformerSynced) {
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		return
	}
	enqueueIf := func(needsWrite func(*podstate.Pod) bool) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			if p := podstate.Of(pod); needsWrite(p) {
				c.enqueue(cache.MetaObjectToName(p), plan.Background)
			}
		}
	}
	unfinished := func(p *podstate.Pod) bool { return lastUpdate(p, time.Now()) != nil }
	for _, list := range []func() error{
		func() error {
			return c.pods.Each(ctx, "", "!"+names.GatedLabel, "status.phase=Pending", enqueueIf(hiddenFromWatch))
		},
		func() error {
			return c.pods.Each(ctx, "", names.GatedLabel, "status.phase!=Pending", enqueueIf(unfinished))
		},
	} {
		err := list()
		for err != nil && ctx.Err() == nil {
			c.Log.Error(err, "Cannot list pods; will try again")
			sleep(ctx, listRetry)
			err = list()
		}
	}
}

// finalize gives a pod that the watch no longer covers its last condition. It reads the pod, since the watch does not say why it left.
func (c *controller) finalize(ctx context.Context, e *podEntry, lane int) error {
	e.unsubscribe()
	if p := e.pod; p != nil && (p.DeletionTimestamp != nil || p.Condition.Status == corev1.ConditionTrue && (p.Gate == nil || p.Gate.Passed)) {
		c.forget(e)
		return nil
	}
	if lane < plan.Status {
		c.enqueue(e.name, plan.Status)
		return nil
	}

	current, err := c.getPod(ctx, e)
	if err == nil {
		e.pod = current
		if last := lastUpdate(e.pod, time.Now()); last != nil {
			err = c.apply(ctx, e, last, time.Now())
		} else if hiddenFromWatch(e.pod) {
			_, err = c.patchPod(ctx, e, e.pod.Relabel())
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.forget(e)
	return nil
}

// lastUpdate is the write that a pod still needs after it has left Pending, or nil.
func lastUpdate(p *podstate.Pod, now time.Time) *plan.Update {
	s := p.State(now)
	failedAtGate := p.Ended() && s.Status == corev1.ConditionFalse
	if p.Phase == corev1.PodPending || p.Undecided() || p.Condition.Status == corev1.ConditionTrue && !failedAtGate {
		return nil
	}
	return plan.NextUpdate(p, plan.Desired{State: s}, plan.History{})
}

// hiddenFromWatch is true of a pod that is still held but has lost its label, and so would wait for ever.
func hiddenFromWatch(p *podstate.Pod) bool {
	return !p.Labelled() && (p.SchedulingGated && !p.Ended() || p.Undecided())
}
