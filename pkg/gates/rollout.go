package gates

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rollout is the progress of a Deployment, StatefulSet or DaemonSet.
type rollout struct {
	meta               *metav1.ObjectMeta
	selector           *metav1.LabelSelector
	template           *corev1.PodSpec
	observedGeneration int64
	// refusal is why no pod can be created, if the workload itself says so.
	refusal cause
	// awaitedRevision is set if the controller replaces no pod, not even one of another revision, until all are Ready.
	awaitedRevision string

	desired, existing, available int32
	// toUpdate is how many pods the strategy will bring to the current template.
	toUpdate, updated int32

	// empty is the result if no pod is desired, and stuck, if set, the result
	// for a rollout that will not finish unaided.
	empty, stuck Result
}

func (c *check) rolloutStatus(r rollout) Result {
	see := c.target.kubectl("describe")
	switch {
	case r.observedGeneration < r.meta.Generation:
		return staleStatus(c.target, r.observedGeneration, r.meta.Generation)
	case r.desired == 0 && c.inSet():
		return AllOf(ready(r.meta.UID), idle("wants no pods"))
	case r.desired == 0:
		return r.empty
	case c.r.Min > int(r.desired):
		return waiting("TooFewReplicas", "%s wants %d pods, fewer than min=%d", c.target, r.desired, c.r.Min).
			withHint("Scale it up, or lower min=.")
	case c.r.Min > int(r.available):
		return waiting(reasonReplicasUnavailable, "%s has %d of the %d available pods required", c.target, r.available, c.r.Min).
			withHint("See why its pods are not Ready: %s", see)
	case c.r.Min > 0:
		return ready(r.meta.UID)
	}

	var result Result
	switch {
	case r.updated < r.toUpdate:
		result = waiting("RolloutInProgress", "%s has updated %d of %d pods", c.target, r.updated, r.toUpdate).
			withHint("Follow the rollout, or use min= if older pods will do: %s", see)
	case r.existing > r.desired:
		result = waiting("RolloutInProgress", "%s still has %d pods, and wants %d", c.target, r.existing, r.desired).
			withHint("Follow the rollout, or use min= if older pods will do: %s", see)
	case r.available < r.desired:
		result = waiting(reasonReplicasUnavailable, "%s has %d of %d pods available", c.target, r.available, r.desired).
			withHint("See why its pods are not Ready: %s", see)
	default:
		return ready(r.meta.UID)
	}
	if r.stuck.Reason == "" {
		return result
	}
	r.stuck.Message = result.Message + ", and " + r.stuck.Message
	return r.stuck
}

func (c *check) scaledToZero() Result {
	return waiting("ScaledToZero", "%s is scaled to zero", c.target).withHint("Scale it up.")
}

func updatesOnDelete() Result {
	return waiting("ManualUpdatePending", "its update strategy is OnDelete").
		withHint("Delete its old pods, or use min= if they will do.")
}
