package cli

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/policy"
)

// podStatus is a pod's state as "status" shows it.
type podStatus struct {
	Namespace    string         `json:"namespace"`
	Name         string         `json:"name"`
	Waiting      bool           `json:"waiting"`
	State        string         `json:"state"`
	Mode         string         `json:"mode,omitempty"`
	Since        metav1.Time    `json:"since"`
	AsOf         metav1.Time    `json:"asOf,omitzero"` // when the requirements were last checked; zero while they still are
	Rechecked    bool           `json:"rechecked,omitempty"`
	Requirements []verdict.Item `json:"requirements"`
	Remarks      []string       `json:"remarks,omitempty"`
}

func statusOf(p *podstate.Pod, now time.Time) podStatus {
	state := p.State(now)
	s := podStatus{Namespace: p.Namespace, Name: p.Name, Waiting: p.Waiting(), State: state.Reason, Since: p.CreationTimestamp, Requirements: []verdict.Item{}}
	spec, err := p.Spec()
	if s.State == podstate.ReasonNotGated {
		if err != nil || len(spec.Requirements) > 0 {
			s.Remarks = []string{"It is annotated but has no gate. " + doctor.UngatedHint}
		}
		return s
	}
	switch {
	case s.Waiting && state.Verdict.Started && !p.GateOrZero().RunningSince.IsZero():
		s.Since.Time = p.Gate.RunningSince
	case s.Waiting || p.Undecided():
	case p.Condition.Status == corev1.ConditionTrue: // a gate that runs again after a reboot only rereads the verdict
		s.AsOf.Time = p.ChangedAt
	case p.Gate != nil:
		s.AsOf.Time = p.Gate.EndedAt
	}
	for _, item := range state.Verdict.Items {
		item, _ = item.Finding()
		s.Requirements = append(s.Requirements, item)
	}
	if s.State == podstate.ReasonNoVerdict {
		for _, r := range spec.Requirements {
			s.Requirements = append(s.Requirements, verdict.Item{State: verdict.Waiting, Requirement: r.Redacted(), Reason: s.State, Message: "the injector has not checked this pod yet"})
		}
	}
	s.Mode, s.Remarks = p.Mode(), remarksOn(p, state)
	return s
}

func remarksOn(p *podstate.Pod, state podstate.State) (remarks []string) {
	addIf := func(applies bool, format string, args ...any) {
		if applies {
			remarks = append(remarks, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
		}
	}
	gate := p.GateOrZero()
	sources := policy.Sources(p.Annotations[names.Requires])
	addIf(len(sources) > 0, "It got requirements from %s when it was created.", strings.Join(sources, ", "))
	addIf(gate.ExitCode != 0, "The gate exited with code %d: %s", gate.ExitCode, gate.LastWords)
	addIf(p.Phase == corev1.PodFailed && p.PhaseMessage != "", "The pod failed: %s", p.PhaseMessage)
	if !p.Waiting() {
		addIf(state.Reason == podstate.ReasonTimedOut && state.Verdict.State == verdict.Ready && gate.ExitCode == 0, "%s", state.Message)
		return remarks
	}
	addIf(gate.Fault != "", "The gate is not running: %s", gate.Fault)
	addIf(gate.Fault == "" && state.Message != "" && len(verdict.Blockers(state.Verdict.Items)) == 0, "%s", state.Message)
	addIf(state.Verdict.Started, "It has started before, so it starts anyway after %s.", gate.Args.TimeoutOf(state.Verdict))
	addIf(p.Node == "" && !p.SchedulingGated && state.Reason != podstate.ReasonWaitingForNode, "It has no node yet, and the gate runs only once it has one.")
	addIf(state.Reason == podstate.ReasonNoVerdict, "If this lasts, check the injector: kubectl ready doctor")
	if len(gate.Args.Checks) > 0 {
		addIf(true, "The gate's log has the checks made inside the pod: %s", p.LogCommand())
	}
	addIf(gate.Fault == "", "To start it without waiting: %s", p.ReleaseCommand())
	return remarks
}
