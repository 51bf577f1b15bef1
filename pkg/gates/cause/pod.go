package cause

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

// Pod is as much of a pod as a check needs.
type Pod struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64            `json:"observedGeneration"`
		Phase              corev1.PodPhase  `json:"phase"`
		Conditions         gates.Conditions `json:"conditions"`
		InitContainers     []containerRuns  `json:"initContainerStatuses"`
		Containers         []containerRuns  `json:"containerStatuses"`
	} `json:"status"`
}

// Finished is true of a pod that has succeeded or failed.
func (p *Pod) Finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// Replaced is true of an evicted or terminating pod, which lingers beside its successor.
func (p *Pod) Replaced() bool {
	return p.DeletionTimestamp != nil || p.Finished() && metav1.GetControllerOfNoCopy(p) != nil
}

// Stale allows for kubelets that report no generation.
func (p *Pod) Stale() bool {
	return p.Status.ObservedGeneration != 0 && p.Status.ObservedGeneration < p.Generation
}

// Serves goes by the status, whichever generation that describes.
func (p *Pod) Serves() bool {
	return p.DeletionTimestamp == nil && !p.Finished() && p.Status.Conditions.Find(string(corev1.PodReady)).IsTrue()
}

// IsReady is Serves for the current generation.
func (p *Pod) IsReady() bool { return p.Serves() && !p.Stale() }
