package controller

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/names"
)

const (
	fieldManager   = "readygate"
	requestTimeout = 15 * time.Second
)

// podPatch is a strategic merge patch, which leaves the pod's other conditions and scheduling gates alone.
// A verdict or a lift names the version that it is about, so that it loses to an edit or a release by hand.
type podPatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     *specPatch    `json:"spec,omitempty"`
	Status   *statusPatch  `json:"status,omitempty"`
}

type metadataPatch struct {
	UID             types.UID         `json:"uid"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

type specPatch struct {
	SchedulingGates []deletion `json:"schedulingGates"`
}

type deletion struct {
	Directive string `json:"$patch"`
	Name      string `json:"name"`
}

type statusPatch struct {
	Conditions []corev1.PodCondition `json:"conditions"`
	Phase      corev1.PodPhase       `json:"phase,omitempty"`
	Reason     string                `json:"reason,omitempty"`
	Message    string                `json:"message,omitempty"`
}

func verdictPatch(p *pod, w *write, now time.Time) podPatch {
	changedAt := p.changedAt
	switch {
	case p.condition.status == "" && w.condition.status == corev1.ConditionFalse:
		changedAt = p.CreationTimestamp.Time
	case w.condition.status != p.condition.status, p.condition.reason == reasonQueued:
		changedAt = now
	}
	patch := podPatch{
		Metadata: metadataPatch{UID: p.UID, ResourceVersion: p.ResourceVersion, Annotations: map[string]string{names.Verdict: w.verdict.String()}},
		Status: &statusPatch{Conditions: []corev1.PodCondition{{
			Type: names.Condition, Status: w.condition.status, Reason: w.condition.reason, Message: w.condition.message,
			LastTransitionTime: metav1.NewTime(changedAt),
		}}},
	}
	if w.fail {
		patch.Status.Phase, patch.Status.Message = corev1.PodFailed, w.condition.message
		patch.Status.Reason = "Dependencies" + w.condition.reason
	}
	return patch
}

func liftPatch(p *pod) podPatch {
	return podPatch{
		Metadata: metadataPatch{UID: p.UID, ResourceVersion: p.ResourceVersion},
		Spec:     &specPatch{[]deletion{{"delete", names.SchedulingGate}}},
	}
}

func labelPatch(p *pod) podPatch {
	return podPatch{Metadata: metadataPatch{UID: p.UID, Labels: map[string]string{names.GatedLabel: "true"}}}
}

func (c *controller) send(ctx context.Context, p *pod, patch podPatch, subresource ...string) (*pod, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patched, err := c.core.Pods(p.Namespace).Patch(ctx, p.Name, types.StrategicMergePatchType, body,
		metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	if err != nil {
		return nil, err
	}
	return trim(patched), nil
}
