package gates

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		case c.stalled(&d):
			r.stuck = hopeless(waiting("RolloutStalled", "is past its progress deadline").
				withHint("See why its new pods do not become Ready: %s", c.target.kubectl("describe")))
		}
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				r.refusal = refusalOfPods(c.target, condition.Message)
			}
		}
		return c.rolledOut(ctx, r)
	})
}

// controllerLag is how long the Deployment controller is given to act on a change.
const controllerLag = 3 * time.Second

// stalled says whether this generation is past its progress deadline. The controller takes ProgressDeadlineExceeded
// back only when it counts progress, so the condition outlives a rollback or a change of scale.
func (c *check) stalled(d *appsv1.Deployment) bool {
	i := slices.IndexFunc(d.Status.Conditions, func(k appsv1.DeploymentCondition) bool {
		return k.Type == appsv1.DeploymentProgressing && k.Reason == "ProgressDeadlineExceeded"
	})
	if i < 0 {
		return false
	}
	reported := d.Status.Conditions[i].LastUpdateTime.Time
	changed := lastWrite(d, func(e metav1.ManagedFieldsEntry) bool {
		return e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:spec"`))
	})
	generation := fmt.Sprintf("%s is at generation %d", d.UID, d.Generation)
	switch {
	case reported.IsZero():
		return true
	case reported.Before(changed):
		// If this generation stalls too, the controller leaves the condition as it is.
		return c.lasted(generation, c.age(changed), time.Duration(ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0))*time.Second)
	}
	// Scaling, and the removal of a field, leave no time on record. The status that follows them does.
	return c.lasted(generation, c.age(lastWrite(d, nil)), controllerLag)
}

// The name of the pod that was refused differs at each attempt.
var refusedPod = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)

func refusalOfPods(workload ref, message string) cause {
	who := "the API server"
	if strings.Contains(message, "quota") {
		who = "a quota"
	}
	return cause{about: workload, text: who + " refuses its pods", detail: refusedPod.ReplaceAllString(message, "")}
}
