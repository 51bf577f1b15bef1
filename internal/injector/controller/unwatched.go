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
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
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
				c.queue.Add(p.Namespace, precautionary, p.Key())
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
		func() error { return c.pods.EachUnlabelled(ctx, "", c.warnIfUngated) },
	} {
		for err := list(); err != nil && ctx.Err() == nil; err = list() {
			c.Log.Error(err, "Cannot list pods; will try again")
			pause(ctx, listRetry)
		}
	}
}

func (c *controller) warnIfUngated(p *metav1.PartialObjectMetadata) {
	if !metav1.HasAnnotation(p.ObjectMeta, names.Requires) || p.DeletionTimestamp != nil {
		return
	}
	if metav1.HasAnnotation(p.ObjectMeta, names.Verdict) {
		c.queue.Add(p.Namespace, precautionary, p.Namespace+"/"+p.Name) // it has only lost its label
		return
	}
	why := "it was created before readygate was installed, or annotated afterwards. Recreate it to gate it."
	if slices.Contains(c.ExcludedNamespaces, p.Namespace) {
		why = "readygate is set to leave its namespace alone."
	}
	c.Log.Info("An annotated pod has no gate", "pod", p.Namespace+"/"+p.Name)
	c.recordEvent(&p.ObjectMeta, gates.Note{Warning: true, Reason: podstate.ReasonNotGated, Message: "This pod has " + names.Requires + " but no gate: " + why})
}

// finalize gives a pod that the watch no longer covers its last condition. The watch does not say how it left.
func (c *controller) finalize(ctx context.Context, key string, e *podEntry, lane int) error {
	e.unsubscribe()
	if p := e.pod; p != nil && (p.DeletionTimestamp != nil || p.Condition.Status == corev1.ConditionTrue && (p.Gate == nil || p.Gate.Passed)) {
		c.forget(key)
		return nil
	}
	namespace, name, _ := cache.SplitMetaNamespaceKey(key)
	if lane < informative {
		c.queue.Add(namespace, informative, key)
		return nil
	}

	current, err := c.pods.Get(ctx, namespace, name)
	if err == nil {
		e.pod = current
		if last := lastUpdate(e.pod, time.Now()); last != nil {
			err = c.apply(ctx, e, last, time.Now())
		} else if hiddenFromWatch(e.pod) {
			_, err = c.pods.Patch(ctx, e.pod, e.pod.Relabel())
		}
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.forget(key)
	return nil
}

// lastUpdate is what a pod that is no longer Pending is owed, if anything.
func lastUpdate(p *podstate.Pod, now time.Time) *update {
	s := p.State(now)
	diedAtGate := p.Ended() && s.Status == corev1.ConditionFalse
	if p.Phase == corev1.PodPending || p.Undecided() || p.Condition.Status == corev1.ConditionTrue && !diedAtGate {
		return nil
	}
	return nextUpdate(p, desired{State: s}, history{})
}

// hiddenFromWatch is true of a pod that is still held but has lost its label, and so would wait for ever.
func hiddenFromWatch(p *podstate.Pod) bool {
	return !p.Labelled() && (p.SchedulingGated && !p.Ended() || p.Undecided())
}
