package workload

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// Deployment serves deployment:.
func Deployment(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	var d deployment
	return gates.WhenPresent(ctx, c.reader, c.Target, &d, func() (gates.Result, error) {
		desired := ptr.Deref(d.Spec.Replicas, 1)
		r := rollout{
			meta: &d.ObjectMeta, selector: d.Spec.Selector, template: d.Spec.Template.PodSpec(), observedGeneration: d.Status.ObservedGeneration,
			desired: desired, existing: d.Status.Replicas, available: d.Status.AvailableReplicas,
			toUpdate: desired, updated: d.Status.UpdatedReplicas,
			empty: c.scaledToZero(),
		}
		switch {
		case d.Spec.Paused && r.updated < desired:
			r.stuck = gates.Waits(reasons.RolloutPaused, "is paused").
				WithHint("Resume it: %s", gates.Kubectl(d.Namespace, "rollout", "resume", "deployment", d.Name))
		case c.stalled(&d):
			r.stuck = gates.Waits(reasons.RolloutStalled, "is past its progress deadline").ForGood().
				WithHint("See why its new pods do not become Ready: %s", c.Object.Describe())
		}
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				r.refusal = refusedPod.ReplaceAllString(condition.Message, "")
			}
		}
		return c.rolledOut(ctx, r)
	})
}

// controllerLag is how long the Deployment controller is given to act on a change.
const controllerLag = 3 * time.Second

// stalled says whether this generation is past its progress deadline. The controller takes ProgressDeadlineExceeded
// back only when it counts progress, so the condition outlives a rollback or a change of scale.
func (c check) stalled(d *deployment) bool {
	i := slices.IndexFunc(d.Status.Conditions, func(k appsv1.DeploymentCondition) bool {
		return k.Type == appsv1.DeploymentProgressing && k.Reason == "ProgressDeadlineExceeded"
	})
	if i < 0 {
		return false
	}
	reported := d.Status.Conditions[i].LastUpdateTime.Time
	changed := gates.LastWrite(d, func(e metav1.ManagedFieldsEntry) bool {
		return e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:spec"`))
	})
	generation := fmt.Sprintf("%s is at generation %d", d.UID, d.Generation)
	switch {
	case reported.IsZero():
		return true
	case reported.Before(changed):
		// If this generation stalls too, the controller leaves the condition as it is.
		return c.reader.Lasted(generation, gates.Age(c.reader, changed), time.Duration(ptr.Deref(d.Spec.ProgressDeadlineSeconds, 0))*time.Second)
	}
	// Scaling, and the removal of a field, leave no time on record. The status that follows them does.
	return c.reader.Lasted(generation, gates.Age(c.reader, gates.LastWrite(d, nil)), controllerLag)
}

// The name of the pod that was refused differs at each attempt.
var refusedPod = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)
