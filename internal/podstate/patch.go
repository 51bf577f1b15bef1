package podstate

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// Patch is a strategic merge patch, which leaves the pod's other conditions and scheduling gates alone.
// Its UID keeps it off a later pod of the same name.
type Patch struct {
	Subresources []string `json:"-"`
	Metadata     struct {
		UID             types.UID         `json:"uid"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Labels          map[string]string `json:"labels,omitempty"`
		Annotations     map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		SchedulingGates []deletion `json:"schedulingGates"`
	} `json:"spec,omitzero"`
	Status corev1.PodStatus `json:"status,omitzero"`
}

type deletion struct {
	Directive string `json:"$patch"`
	Name      string `json:"name"`
}

func (p *Pod) patch(subresources ...string) Patch {
	patch := Patch{Subresources: subresources}
	patch.Metadata.UID = p.UID
	return patch
}

// SetState writes a verdict and a condition. It conflicts if the pod has changed since it was read, as by an edit or a release by hand.
func (p *Pod) SetState(s State, now time.Time) Patch {
	changedAt := p.ChangedAt
	switch {
	case p.Condition.Status == "" && s.Status == corev1.ConditionFalse:
		changedAt = p.CreationTimestamp.Time
	case s.Status != p.Condition.Status, p.Condition.Reason == ReasonQueued:
		changedAt = now
	}
	patch := p.setCondition(s.Condition, changedAt)
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = p.ResourceVersion, map[string]string{names.Verdict: s.Verdict.String()}
	return patch
}

// Fail is SetState that also ends the pod.
func (p *Pod) Fail(s State, now time.Time) Patch {
	patch := p.SetState(s, now)
	patch.Status.Phase, patch.Status.Reason, patch.Status.Message = corev1.PodFailed, "Dependencies"+s.Reason, s.Message
	return patch
}

func (p *Pod) setCondition(c Condition, changedAt time.Time) Patch {
	patch := p.patch("status")
	patch.Status.Conditions = []corev1.PodCondition{{
		Type: names.Condition, Status: c.Status, Reason: c.Reason, Message: c.Message, LastTransitionTime: metav1.NewTime(changedAt),
	}}
	return patch
}

// Ungate removes our scheduling gate, if the pod has it. It conflicts if the pod has changed since it was read.
func (p *Pod) Ungate() Patch {
	patch := p.patch()
	patch.Metadata.ResourceVersion = p.ResourceVersion
	if p.SchedulingGated {
		patch.Spec.SchedulingGates = []deletion{{"delete", names.SchedulingGate}}
	}
	return patch
}

// Relabel brings back under the controller's watch a pod that has lost its label.
func (p *Pod) Relabel() Patch {
	patch := p.patch("status")
	patch.Metadata.Labels = map[string]string{names.GatedLabel: "true"}
	return patch
}

// Release is a release by hand. The first patch lets the pod start, even if it has changed since it was read. The second sets its condition.
func (p *Pod) Release(now time.Time) (free, condition Patch) {
	free = p.Ungate()
	free.Metadata.ResourceVersion, free.Metadata.Annotations = "", map[string]string{names.Verdict: string(verdict.Ready)}
	return free, p.setCondition(p.overruled(releasedByHand), now)
}
