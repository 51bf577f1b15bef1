package gates

import (
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func (c *check) deployment(ctx context.Context) (Result, error) {
	var d appsv1.Deployment
	return c.whenPresent(ctx, c.target, &d, func() (Result, error) {
		desired := ptr.Deref(d.Spec.Replicas, 1)
		r := rollout{
			meta: &d.ObjectMeta, selector: d.Spec.Selector, template: &d.Spec.Template.Spec, observedGeneration: d.Status.ObservedGeneration,
			desired: desired, existing: d.Status.Replicas, available: d.Status.AvailableReplicas,
			toUpdate: desired, updated: d.Status.UpdatedReplicas,
			empty: c.scaledToZero(),
		}
		switch {
		case d.Spec.Paused && r.updated < desired:
			r.stuck = waiting("RolloutPaused", "is paused").
				withHint("Resume it: %s", command("kubectl", inNamespace(d.Namespace), []string{"rollout", "resume", "deployment", d.Name}))
		case slices.ContainsFunc(d.Status.Conditions, pastDeadline):
			r.stuck = hopeless(waiting("RolloutStalled", "is past its progress deadline").
				withHint("See why its new pods do not become Ready: %s", c.target.kubectl("describe")))
		}
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				r.refusal = c.refusalOfPods(condition.Message)
			}
		}
		return c.rolledOut(ctx, r)
	})
}

func pastDeadline(c appsv1.DeploymentCondition) bool {
	return c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded"
}

// The name of the pod that was refused differs at each attempt.
var refusedPod = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)

func (c *check) refusalOfPods(message string) string {
	who := "the API server"
	if strings.Contains(message, "quota") {
		who = "a quota"
	}
	if !c.mayQuote {
		return who + " refuses its pods"
	}
	return who + " refuses its pods (" + quote(refusedPod.ReplaceAllString(message, "")) + ")"
}
