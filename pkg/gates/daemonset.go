package gates

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/verdict"
)

func (c *check) daemonSet(ctx context.Context) (Result, error) {
	switch {
	case c.r.SameNode && !c.forPod && c.node == "":
		return failed("NoOwnNode", "node=same means the waiting pod's node, and there is no pod here").
			withHint("Leave out node=same, or put the requirement on a pod."), nil
	case c.r.SameNode && c.node == "":
		return waiting(verdict.ReasonNotScheduled, "this pod has no node yet").withHint("It is checked once the pod is scheduled."), nil
	}
	var d appsv1.DaemonSet
	return c.whenPresent(ctx, c.target, &d, func() (Result, error) {
		r := rollout{
			meta: &d.ObjectMeta, selector: d.Spec.Selector, template: &d.Spec.Template.Spec, observedGeneration: d.Status.ObservedGeneration,
			desired: d.Status.DesiredNumberScheduled, existing: d.Status.CurrentNumberScheduled, available: d.Status.NumberAvailable,
			toUpdate: d.Status.DesiredNumberScheduled, updated: d.Status.UpdatedNumberScheduled,
			empty: waiting("NoEligibleNodes", "%s has no node to run on", c.target).
				withHint("Check its node selector, affinity and tolerations."),
		}
		if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && r.updated < r.existing {
			r.stuck = updatesOnDelete()
		}
		if !c.r.SameNode || r.observedGeneration < d.Generation {
			return c.rolledOut(ctx, r)
		}
		return c.daemonOnNode(ctx, &d)
	})
}

func (c *check) daemonOnNode(ctx context.Context, d *appsv1.DaemonSet) (Result, error) {
	here := pods.ref(d.Namespace, "").matching(metav1.FormatLabelSelector(d.Spec.Selector))
	here.Node = c.node
	var stable, unready *podState
	var crash *cause
	err := list(ctx, c, here, func(p *podState) {
		switch {
		case p.Spec.NodeName != c.node || !metav1.IsControlledBy(p, d):
		case !p.isReady():
			unready = p
		case c.recentCrash(p) != nil:
			crash = c.recentCrash(p)
		default:
			stable = p
		}
	})
	subject := fmt.Sprintf("the pod of %s on node %s", c.target, c.node)
	switch {
	case err != nil:
		return Result{}, err
	case stable != nil:
		return ready(d.UID, stable.UID), nil
	case crash != nil:
		return c.recentlyCrashed(ctx, subject, *crash), nil
	case unready == nil:
		return waiting("NoPodOnNode", "%s has no pod on node %s", c.target, c.node).
			withHint("Check that its node selector and tolerations admit this node."), nil
	}
	pod := pods.ref(d.Namespace, unready.Name)
	result := waiting(reasonPodNotReady, "%s is not Ready", subject).withHint("See why: %s", pod.kubectl("describe"))
	return c.addCause(ctx, result, c.causeOfNamed(ctx, pod).under(&d.Spec.Template.Spec)), nil
}
