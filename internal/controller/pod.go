package controller

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"ready.io/readygate/internal/gateargs"
	"ready.io/readygate/internal/gated"
	"ready.io/readygate/internal/names"
)

const exitTimedOut = 124

// pod is the little that the controller keeps of a pod. It is never changed once made.
type pod struct {
	metav1.ObjectMeta // of the annotations, only ours

	account   string
	node      string
	phase     corev1.PodPhase
	held      bool  // by our scheduling gate
	gate      *gate // nil without our init container
	condition condition
	changedAt time.Time // when the condition's status last changed
}

type gate struct {
	name         string
	args         gateargs.Args
	runningSince time.Time // zero unless it runs
	passed       bool      // it has let the pod start, perhaps by timing out
	timedOut     bool
}

type condition struct {
	status          corev1.ConditionStatus
	reason, message string
}

func trim(p *corev1.Pod) *pod {
	t := &pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion,
			CreationTimestamp: p.CreationTimestamp, DeletionTimestamp: p.DeletionTimestamp,
			Labels: p.Labels, OwnerReferences: p.OwnerReferences, Annotations: map[string]string{},
		},
		account: p.Spec.ServiceAccountName,
		node:    p.Spec.NodeName,
		phase:   p.Status.Phase,
		held:    slices.Contains(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate}),
		gate:    gateOf(p),
	}
	for key, value := range p.Annotations {
		if strings.HasPrefix(key, "ready.io/") {
			t.Annotations[key] = value
		}
	}
	for _, c := range p.Status.Conditions {
		if c.Type == names.Condition {
			t.condition, t.changedAt = condition{c.Status, c.Reason, c.Message}, c.LastTransitionTime.Time
		}
	}
	return t
}

func gateOf(p *corev1.Pod) *gate {
	container := gated.Container(&p.Spec)
	if container == nil {
		return nil
	}
	// Arguments from a later release may not decode. The gate still obeys the verdict.
	args, _ := gateargs.Decode(container.Args)
	g := &gate{name: container.Name, args: args}
	for _, s := range p.Status.InitContainerStatuses {
		if s.Name != container.Name {
			continue
		}
		if s.State.Running != nil {
			g.runningSince = s.State.Running.StartedAt.Time
		}
		end := s.State.Terminated
		if g.passed = end != nil && end.ExitCode == 0; g.passed {
			g.timedOut = end.Message != "" // a true pass leaves no message
			continue
		}
		if end == nil {
			end = s.LastTerminationState.Terminated
		}
		g.timedOut = end != nil && end.ExitCode == exitTimedOut
	}
	return g
}

func (p *pod) key() string { return p.Namespace + "/" + p.Name }

func (p *pod) ended() bool { return p.phase == corev1.PodFailed || p.phase == corev1.PodSucceeded }

// expendable says whether failing the pod ends the matter. Any other owner would only make a new one.
func (p *pod) expendable() bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner == nil || owner.Kind == "Job"
}

func (p *pod) newerThan(other *pod) bool {
	order, err := resourceversion.CompareResourceVersion(p.ResourceVersion, other.ResourceVersion)
	return err == nil && order > 0
}
