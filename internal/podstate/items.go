package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

// withGateFindings adds what the gate's status tells of the checks made inside the pod.
func (p *Pod) withGateFindings(items []verdict.Item) []verdict.Item {
	gate := p.GateOrZero()
	found := gate.passedChecks
	if blocking := verdict.ItemsIn(gate.LastWords); len(blocking) > 0 && gate.TimedOut && gate.RunningSince.IsZero() {
		// A gate that times out names all that still blocks, so whatever else it had reported has since passed.
		found = slices.Concat(found, asReady(verdict.Findings(items)), blocking)
	}
	return verdict.WithFindings(items, found)
}

// allMet is the state of a pod that has passed. A check that was last seen to block inside the pod is taken to have
// done so until the gate ended.
func (p *Pod) allMet(v verdict.Verdict) State {
	met := asReady(v.Items)
	for i, item := range v.Items {
		if _, found := item.Finding(); found && item.State != verdict.Ready && p.GateOrZero().Passed {
			met[i].Waited = verdict.SecondsOf(p.Gate.EndedAt.Sub(p.CreationTimestamp.Time), time.Second)
		}
	}
	v.State, v.Items = verdict.Ready, met
	return State{Verdict: v, Condition: Condition{corev1.ConditionTrue, ReasonReady, "Every requirement was met." + longestWaits(met)}}
}

func asReady(items []verdict.Item) (met []verdict.Item) {
	for _, item := range items {
		if item.State != verdict.Ready || item.Reason != "" {
			item = verdict.Item{State: verdict.Ready, Requirement: item.Requirement, Waited: item.Waited}
		}
		met = append(met, item)
	}
	return met
}

// longestWaits is a sentence with a space before it, or empty if nothing held the pod up.
func longestWaits(items []verdict.Item) string {
	var waits []string
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b verdict.Item) int { return cmp.Compare(b.Waited, a.Waited) }) {
		if item.Waited > 0 {
			waits = append(waits, item.Waited.String()+" for "+sanitize.Clip(item.Requirement, MaxMessage/8))
		}
	}
	if len(waits) == 0 {
		return ""
	}
	return " It waited " + sanitize.FirstFew(waits, ", ")
}

// describeTimeout says what a gate that timed out was waiting for.
func (p *Pod) describeTimeout(items []verdict.Item) string {
	if Blocked(items) {
		return DescribeBlockers(items)
	}
	var unchecked []string
	spec, _ := p.Spec()
	for _, r := range spec.Requirements {
		if len(items) == 0 && !r.InPod() {
			unchecked = append(unchecked, r.Redacted())
		}
	}
	if len(unchecked) > 0 {
		return sanitize.FirstFew(unchecked, ", ") + ", which the injector did not check in time; see " + p.LogCommand()
	}
	return p.describeInPodChecks(items)
}

// describeInPodChecks gives the causes that the gate has reported or, until it has, where to look.
func (p *Pod) describeInPodChecks(items []verdict.Item) string {
	if found := verdict.Blockers(verdict.Findings(p.withGateFindings(items))); len(found) > 0 {
		return describe(found)
	}
	var checks []string
	for _, check := range p.Gate.Args.Checks[len(p.Gate.passedChecks):] {
		checks = append(checks, check.Redacted()+", ")
	}
	switch {
	case p.Gate.Fault != "":
		return "the gate, which cannot run: " + p.Gate.Fault
	case len(checks) == 0:
		return "its requirements; see " + p.LogCommand()
	}
	return strings.Join(checks, "") + "checked inside the pod; see " + p.LogCommand()
}

// LogCommand shows the log of the pod's gate.
func (p *Pod) LogCommand() string {
	return fmt.Sprintf("kubectl logs -n %s %s -c %s", p.Namespace, p.Name, p.Gate.Name)
}

// ReleaseCommand starts the pod without waiting.
func (p *Pod) ReleaseCommand() string {
	return fmt.Sprintf("kubectl ready release -n %s %s", p.Namespace, p.Name)
}
