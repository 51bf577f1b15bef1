package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

// Reasons of the pod condition, of Events, and of "kubectl ready status".
const (
	ReasonWaiting        = "Waiting"
	ReasonWaitingForNode = "WaitingForNode"
	ReasonStabilising    = "Stabilising"
	ReasonInPodChecks    = "InPodChecks"
	ReasonQueued         = "OtherSchedulingGates"
	ReasonRefused        = "UpdateRefused"
	ReasonGateNotRunning = "GateNotRunning"
	ReasonFailed         = "Failed"
	ReasonTimedOut       = "TimedOut"
	ReasonInvalid        = "InvalidRequirements"
	ReasonReady          = "Ready"
	ReasonReleased       = "Released"

	// These are never written to a pod.
	ReasonNotGated    = "NotGated"
	ReasonNoVerdict   = "NoVerdict"
	ReasonTerminating = "Terminating"
)

// MaxMessage bounds the message of a condition or an Event.
const MaxMessage = 4096

// Condition is the pod's ready.io/DependenciesReady. Its Message is for people: nothing is decided from it.
type Condition struct {
	Status          corev1.ConditionStatus
	Reason, Message string
}

// Unmet is a False condition.
func Unmet(reason, format string, args ...any) Condition {
	return Condition{corev1.ConditionFalse, reason, sanitize.Clip(sanitize.Line(fmt.Sprintf(format, args...)), MaxMessage)}
}

// StartedWithout is the condition of a pod that ready.io/on-timeout let start.
func StartedWithout(blockers string) Condition {
	return Unmet(ReasonTimedOut, "Timed out and started anyway, as ready.io/on-timeout asks. Not met: %s", cmp.Or(blockers, "see the log of the readygate container"))
}

// Blocked reports whether a requirement that the controller checks is unmet.
func Blocked(items []verdict.Item) bool { return slices.ContainsFunc(items, blocks) }

func blocks(item verdict.Item) bool {
	return item.State != verdict.Ready && item.Reason != verdict.ReasonInPodCheck && item.Reason != verdict.ReasonNotScheduled
}

// DescribeBlockers names the requirements that make Blocked true.
func DescribeBlockers(items []verdict.Item) string {
	return describe(slices.DeleteFunc(slices.Clone(items), func(item verdict.Item) bool { return !blocks(item) }))
}

// describe puts blockers on one line. Hints come last, so that a command copied from one never runs on into a
// requirement's text.
func describe(blockers []verdict.Item) string {
	var seen, hints []string
	for _, item := range blockers {
		seen = append(seen, fmt.Sprintf("%s: %s [%s]", item.Requirement, item.Message, item.Reason))
		if item.Hint != "" {
			hints = append(hints, fmt.Sprintf(" (%d) %s", len(seen), item.Hint))
		}
	}
	if len(seen) == 1 {
		return seen[0] + strings.TrimPrefix(strings.Join(hints, ""), " (1)")
	}
	line := strings.Join(seen, "; ")
	if len(hints) > 0 {
		line += ". What to do:" + strings.Join(hints, "")
	}
	return line
}
