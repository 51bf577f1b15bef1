package workload

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// DaemonSet serves daemonset:.
func DaemonSet(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	if c.SameNode && c.Node == "" {
		return gates.Waits(verdict.ReasonNotScheduled, "this pod has no node yet").WithHint("This requirement is checked once the pod is scheduled."), nil
	}
	var d daemonSet
	return gates.WhenPresent(ctx, c.reader, c.Target, &d, func() (gates.Result, error) {
		r := rollout{
			meta: &d.ObjectMeta, selector: d.Spec.Selector, template: d.Spec.Template.PodSpec(), observedGeneration: d.Status.ObservedGeneration,
			desired: d.Status.DesiredNumberScheduled, existing: d.Status.CurrentNumberScheduled, available: d.Status.NumberAvailable,
			toUpdate: d.Status.DesiredNumberScheduled, updated: d.Status.UpdatedNumberScheduled,
			empty: gates.Waits(reasons.NoEligibleNodes, "%s has no node to run on", c.Object).
				WithHint("Check its node selector, affinity and tolerations."),
		}
		if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && r.updated < r.existing {
			r.stuck = updatesOnDelete()
		}
		if !c.SameNode || r.observedGeneration < d.Generation {
			return c.rolledOut(ctx, r)
		}
		return c.daemonOnNode(ctx, &d)
	})
}

func (c check) daemonOnNode(ctx context.Context, d *daemonSet) (gates.Result, error) {
	here := gates.Pods.Ref(d.Namespace, "").Matching(metav1.FormatLabelSelector(d.Spec.Selector))
	here.Node = c.Node
	var stable, unready *cause.Pod
	var crash *cause.Finding
	err := gates.List(ctx, c.reader, here, func(p *cause.Pod) {
		switch {
		case p.Spec.NodeName != c.Node || !metav1.IsControlledBy(p, d):
		case !p.IsReady():
			unready = p
		case p.RecentCrash(c.reader) != nil:
			crash = p.RecentCrash(c.reader)
		default:
			stable = p
		}
	})
	subject := fmt.Sprintf("the pod of %s on node %s", c.Object, c.Node)
	switch {
	case err != nil:
		return gates.Result{}, err
	case stable != nil:
		return gates.Holds(d.UID, stable.UID), nil
	case crash != nil:
		return c.search().RecentlyCrashed(ctx, subject, *crash), nil
	case unready == nil:
		return gates.Waits(reasons.NoPodOnNode, "%s has no pod on node %s", c.Object, c.Node).
			WithHint("Check that its node selector and tolerations admit this node."), nil
	}
	pod := gates.Pods.Ref(d.Namespace, unready.Name)
	result := gates.Waits(reasons.PodNotReady, "%s is not Ready", subject).WithHint("See why: %s", pod.Describe())
	return c.search().Add(ctx, result, c.search().InPod(ctx, pod).Under(&cause.Workload{Object: d, Template: d.Spec.Template.PodSpec()})), nil
}
