package cli

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

const reasonNoVerdict = "NoVerdict"

// story is what a pod's own fields tell of its wait.
type story struct {
	Namespace    string         `json:"namespace"`
	Name         string         `json:"name"`
	Waiting      bool           `json:"waiting"`
	State        string         `json:"state"` // the reason of the pod's condition, where that is current
	Mode         string         `json:"mode,omitempty"`
	Since        metav1.Time    `json:"since"`
	Requirements []verdict.Item `json:"requirements"`
	Remarks      []string       `json:"remarks,omitempty"`
}

func storyOf(pod *corev1.Pod) story {
	s := story{
		Namespace: pod.Namespace, Name: pod.Name, Waiting: podstate.IsHeld(pod), Since: pod.CreationTimestamp,
		Mode: "init", Requirements: []verdict.Item{},
	}
	spec, specErr := gateargs.Args{Checks: inPodChecks(pod)}.Spec(pod.Annotations)
	gate := podstate.Container(&pod.Spec)
	if _, labelled := pod.Labels[names.GatedLabel]; !labelled && gate == nil && !podstate.HasSchedulingGate(pod) {
		s.State, s.Mode = "NotGated", ""
		if specErr != nil || len(spec.Requirements) > 0 {
			s.Remarks = []string{"It is annotated but has no gate. " + ungatedHint}
		}
		return s
	}
	if podstate.HasSchedulingGate(pod) || gate == nil {
		s.Mode = "scheduling"
	}
	s.State = stateOf(pod)
	s.Requirements = append(s.Requirements, itemsOf(pod, spec.Requirements)...)
	s.Remarks = remarksOn(pod, s)
	return s
}

func stateOf(pod *corev1.Pod) string {
	condition, held := conditionOf(pod), podstate.IsHeld(pod)
	switch {
	case releasedByHand(pod):
		return "Released"
	case pod.DeletionTimestamp != nil && condition.Status != corev1.ConditionTrue:
		return "Terminating"
	case pod.Status.Phase == corev1.PodFailed && !gatePassed(pod) && condition.Status != corev1.ConditionTrue:
		if ended := podstate.Status(pod).State.Terminated; condition.Reason == "TimedOut" || ended != nil && ended.ExitCode == exitTimedOut {
			return "TimedOut"
		}
		return "Failed"
	case held && pod.Annotations[names.Verdict] == "":
		return reasonNoVerdict
	case held:
		return cmp.Or(condition.Reason, "Waiting")
	case verdictOf(pod).State == verdict.Ready:
		return "Ready"
	}
	return "TimedOut" // and started all the same
}

// itemsOf is the verdict's lines or, before there is one, a line for each requirement.
func itemsOf(pod *corev1.Pod, required []requires.Requirement) []verdict.Item {
	if stateOf(pod) != reasonNoVerdict {
		return verdictOf(pod).Items
	}
	var items []verdict.Item
	for _, r := range required {
		items = append(items, verdict.Item{
			State: verdict.Waiting, Requirement: r.Redacted(), Reason: reasonNoVerdict, Message: "the injector has not judged this pod yet",
		})
	}
	return items
}

func remarksOn(pod *corev1.Pod, s story) []string {
	var remarks []string
	add := func(format string, args ...any) { remarks = append(remarks, fmt.Sprintf(format, args...)) }
	gate := podstate.Status(pod)
	if ended := cmp.Or(gate.State.Terminated, gate.LastTerminationState.Terminated); ended != nil && ended.ExitCode != 0 {
		add("The gate exited with code %d: %s", ended.ExitCode, strings.Join(strings.Fields(cmp.Or(ended.Message, ended.Reason)), " "))
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Message != "" {
		add("The pod failed: %s", strings.Join(strings.Fields(pod.Status.Message), " "))
	}
	if !s.Waiting {
		return remarks
	}

	if message := conditionOf(pod).Message; message != "" && len(s.blockers()) == 0 {
		add("%s", strings.Join(strings.Fields(message), " "))
	}
	if stuck := gate.State.Waiting; stuck != nil && stuck.Message != "" {
		add("The gate is not running: %s: %s", stuck.Reason, stuck.Message)
	}
	if pod.Spec.NodeName == "" && !podstate.HasSchedulingGate(pod) {
		add("It has no node yet, and the gate runs only once it has one.")
	}
	if s.State == reasonNoVerdict {
		add("If no verdict comes, check the injector: kubectl ready doctor")
	}
	if len(inPodChecks(pod)) > 0 {
		add("The gate's log has the checks made inside the pod: kubectl logs -n %s %s -c %s", pod.Namespace, pod.Name, podstate.Container(&pod.Spec).Name)
	}
	add("To start it without waiting: kubectl ready release -n %s %s", pod.Namespace, pod.Name)
	return remarks
}

func (s story) blockers() []verdict.Item { return verdict.Blockers(s.Requirements) }
