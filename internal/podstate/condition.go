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

// The state of a pod
//
// These appear in the pod's condition, in its Events and in `kubectl ready status`.
const (
	// A requirement does not hold. The message has that requirement's own reason.
	ReasonWaiting = "Waiting"
	// The requirements hold, but the pod has no node. See the scheduler's Events.
	ReasonWaitingForNode = "WaitingForNode"
	// The requirements hold, but not yet for `ready.io/stable-for`. Wait.
	ReasonStabilising = "Stabilising"
	// Only checks inside the pod are left. See the `readygate` container's log.
	ReasonInPodChecks = "InPodChecks"
	// Another scheduling gate must go first. Check its controller.
	ReasonQueued = "OtherSchedulingGates"
	// An admission policy or webhook refuses readygate's update. Exempt the injector.
	ReasonRefused = "UpdateRefused"
	// The kubelet cannot run the `readygate` container. Check its image.
	ReasonGateNotRunning = "GateNotRunning"
	// A requirement cannot be met. Fix the cause, and recreate the pod.
	ReasonFailed = "Failed"
	// The time-out has passed. The message says what was not met.
	ReasonTimedOut = "TimedOut"
	// The annotations no longer parse. Correct them.
	ReasonInvalid = "InvalidRequirements"
	// Every requirement was met.
	ReasonReady = "Ready"
	// Someone released the pod by hand.
	ReasonReleased = "Released"

	// The rest are never written to the condition.

	// The pod is annotated, but has no gate. Recreate it.
	ReasonNotGated = "NotGated"
	// The injector has not checked the pod yet. Run `kubectl ready doctor`.
	ReasonNoVerdict = "NoVerdict"
	// The pod is being deleted.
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
