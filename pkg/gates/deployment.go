package gates

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

func (c *check) deployment(ctx context.Context) (Result, error) {
	var d appsv1.Deployment
	return c.whenPresent(ctx, c.target, &d, func() (Result, error) {
		desired := ptr.Deref(d.Spec.Replicas, 1)
		r := rollout{
			meta: &d.ObjectMeta, selector: d.Spec.Selector, observedGeneration: d.Status.ObservedGeneration,
			desired: desired, existing: d.Status.Replicas, available: d.Status.AvailableReplicas,
			toUpdate: desired, updated: d.Status.UpdatedReplicas,
			empty: c.scaledToZero(),
		}
		switch {
		case d.Spec.Paused && r.updated < desired:
			r.stuck = waiting("RolloutPaused", "is paused").
				withHint("Resume it: %s", command("kubectl", inNamespace(d.Namespace), []string{"rollout", "resume", "deployment", d.Name}))
		case slices.ContainsFunc(d.Status.Conditions, pastDeadline):
			r.stuck = waiting("RolloutStalled", "is past its progress deadline").
				withHint("See why its new pods do not become Ready: %s", c.target.kubectl("describe"))
		}
		return c.rolledOut(ctx, r)
	})
}

func pastDeadline(c appsv1.DeploymentCondition) bool {
	return c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded"
}
