package controller

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/sanitize"
)

const (
	exitUsage    = 2
	exitTimedOut = 124
	// lastGate is the Application Aware Quota's, which also waits for all others to go.
	lastGate = "ApplicationAwareQuotaGate"
)

// pod is the little that the controller keeps of a pod. It is never changed once made.
type pod struct {
	metav1.ObjectMeta // of the annotations, only ours

	account        string
	node           string
	phase          corev1.PodPhase
	held           bool     // by our scheduling gate
	otherGates     []string // the scheduling gates of others
	restartsAlways bool
	started        bool  // the app has run, whatever the gate's status says after a reboot
	gate           *gate // nil without our init container
	condition      condition
	changedAt      time.Time // when the condition's status last changed
}

type gate struct {
	name         string
	args         gateargs.Args
	runningSince time.Time // zero unless it runs
	passed       bool      // it has let the pod start, perhaps by timing out
	timedOut     bool
	stuckSince   time.Time     // zero unless the kubelet has taken the pod and started nothing
	refusal      string        // why it cannot work with its arguments
	waited       time.Duration // of its time-out, before the pod was scheduled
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
		account:        p.Spec.ServiceAccountName,
		node:           p.Spec.NodeName,
		phase:          p.Status.Phase,
		held:           slices.Contains(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate}),
		gate:           gateOf(p),
		restartsAlways: p.Spec.RestartPolicy == corev1.RestartPolicyAlways,
		started:        slices.ContainsFunc(p.Status.ContainerStatuses, hasRun),
	}
	for _, other := range p.Spec.SchedulingGates {
		if other.Name != names.SchedulingGate && other.Name != lastGate {
			t.otherGates = append(t.otherGates, other.Name)
		}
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
	container := podstate.Container(&p.Spec)
	if container == nil {
		return nil
	}
	// Arguments from a later release may not decode. The gate still obeys the verdict.
	args, _ := gateargs.Decode(container.Args)
	g := &gate{name: container.Name, args: args, waited: verdict.Parse(p.Annotations[names.Verdict]).Waited}
	if statuses := p.Status.InitContainerStatuses; p.Status.StartTime != nil && len(statuses) > 0 && !slices.ContainsFunc(statuses, hasRun) {
		g.stuckSince = p.Status.StartTime.Time
	}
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
		if end != nil && end.ExitCode == exitUsage {
			g.refusal = sanitize.Clip(end.Message, maxMessage)
		}
	}
	return g
}

// hasRun is not misled by the end that the kubelet makes up for a container which it never started.
func hasRun(s corev1.ContainerStatus) bool {
	ran := func(end *corev1.ContainerStateTerminated) bool { return end != nil && !end.StartedAt.IsZero() }
	return s.State.Running != nil || s.RestartCount > 0 || ran(s.State.Terminated) || ran(s.LastTerminationState.Terminated)
}

func (p *pod) key() string { return p.Namespace + "/" + p.Name }

func (p *pod) ended() bool { return p.phase == corev1.PodFailed || p.phase == corev1.PodSucceeded }

// expendable says whether failing the pod ends the matter. Any other owner would only make a new one.
// A pod that did not choose scheduling mode ends as its init container would have ended it.
func (p *pod) expendable(n needs) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	if !n.spec.Scheduling {
		return !p.restartsAlways
	}
	return owner == nil || owner.Kind == "Job"
}

// queued is true while removing our scheduling gate would not let the pod be scheduled.
func (p *pod) queued() bool { return p.held && len(p.otherGates) > 0 }

// waitingSince is when the time-out of a pod that our scheduling gate holds began to run.
func (p *pod) waitingSince(now time.Time) time.Time {
	switch p.condition.reason {
	case reasonQueued:
		return now
	case "":
		return p.CreationTimestamp.Time
	}
	return p.changedAt
}

func (p *pod) newerThan(other *pod) bool {
	order, err := resourceversion.CompareResourceVersion(p.ResourceVersion, other.ResourceVersion)
	return err == nil && order > 0
}
