package podstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// IsHeld says whether readygate is what keeps the pod from starting.
func IsHeld(pod *corev1.Pod) bool {
	gate, status := Container(&pod.Spec), Status(pod)
	// When its sandbox is rebuilt, a pod runs the gate again and may keep the phase Running.
	again := pod.Status.Phase == corev1.PodRunning && status.State.Running != nil
	switch {
	case pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodPending && !again:
		return false
	case HasSchedulingGate(pod):
		return true
	case gate == nil || status.State.Terminated != nil && status.State.Terminated.ExitCode == 0:
		return false
	}
	v := verdict.Parse(pod.Annotations[names.Verdict])
	return v.State != verdict.Ready || len(Args(pod).Checks) > 0 && !v.ByHand()
}

// Args returns what this version can read of the arguments of the pod's gate.
func Args(pod *corev1.Pod) (args gateargs.Args) {
	if gate := Container(&pod.Spec); gate != nil {
		args, _ = gateargs.Decode(gate.Args)
	}
	return args
}

// HasSchedulingGate reports whether the pod has readygate's.
func HasSchedulingGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate})
}

// Status returns the status of the pod's gate, or the zero one.
func Status(pod *corev1.Pod) corev1.ContainerStatus {
	if gate := Container(&pod.Spec); gate != nil {
		for _, status := range pod.Status.InitContainerStatuses {
			if status.Name == gate.Name {
				return status
			}
		}
	}
	return corev1.ContainerStatus{}
}
