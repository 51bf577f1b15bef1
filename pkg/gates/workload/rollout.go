// Package workload checks Deployments, StatefulSets, DaemonSets, Jobs and pods.
package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

const (
	// ReasonScaledToZero is that of a Deployment or StatefulSet that wants no pods.
	ReasonScaledToZero = reasons.ScaledToZero
)

type check struct {
	reader gates.Reader
	gates.Target
}

func (c check) search() cause.Search { return cause.For(c.reader, c.Target) }

// rollout is the progress of a Deployment, StatefulSet or DaemonSet.
type rollout struct {
	meta               *metav1.ObjectMeta
	selector           *metav1.LabelSelector
	template           *corev1.PodSpec
	observedGeneration int64
	// refusal is why no pod can be created, if the workload itself says so.
	refusal string
	// awaitedRevision is set if the controller replaces no pod, not even one of another revision, until all are Ready.
	awaitedRevision string

	desired, existing, available int32
	// toUpdate is how many pods the strategy will bring to the current template.
	toUpdate, updated int32

	// empty is the result if no pod is desired, and stuck, if set, the result
	// for a rollout that will not finish unaided.
	empty, stuck gates.Result
}

func (c check) rolloutStatus(r rollout) gates.Result {
	see := c.Object.Describe()
	switch {
	case r.observedGeneration < r.meta.Generation:
		return gates.StaleStatus(c.Object, r.observedGeneration, r.meta.Generation)
	case r.desired == 0:
		return r.empty.Intended("wants no pods")
	case c.Min > int(r.desired):
		return gates.Waits(reasons.TooFewReplicas, "%s wants %d pods, fewer than min=%d", c.Object, r.desired, c.Min).
			WithHint("Scale it up, or lower min= in the requirement.")
	case c.Min > int(r.available):
		return gates.Waits(reasons.ReplicasUnavailable, "%s has %d of the %d available pods required", c.Object, r.available, c.Min).
			WithHint("See why its pods are not Ready: %s", see)
	case c.Min > 0:
		return gates.Holds(r.meta.UID)
	}

	var result gates.Result
	switch {
	case r.updated < r.toUpdate:
		result = gates.Waits(reasons.RolloutInProgress, "%s has updated %d of %d pods", c.Object, r.updated, r.toUpdate).
			WithHint("If older pods will do, add min=1 to the requirement. Otherwise follow the rollout: %s", see)
	case r.existing > r.desired:
		result = gates.Waits(reasons.RolloutInProgress, "%s still has %d pods, and wants %d", c.Object, r.existing, r.desired).
			WithHint("If older pods will do, add min=1 to the requirement. Otherwise follow the rollout: %s", see)
	case r.available < r.desired:
		result = gates.Waits(reasons.ReplicasUnavailable, "%s has %d of %d pods available", c.Object, r.available, r.desired).
			WithHint("See why its pods are not Ready: %s", see)
	default:
		return gates.Holds(r.meta.UID)
	}
	if r.stuck.Reason == "" {
		return result
	}
	r.stuck.Message = result.Message + ", and " + r.stuck.Message
	return r.stuck
}

func (c check) scaledToZero() gates.Result {
	return gates.Waits(ReasonScaledToZero, "%s is scaled to zero", c.Object).WithHint("Scale it up.")
}

func updatesOnDelete() gates.Result {
	return gates.Waits(reasons.ManualUpdatePending, "its update strategy is OnDelete").
		WithHint("Delete its old pods so that they are replaced. If they will do, add min=1 to the requirement.")
}
