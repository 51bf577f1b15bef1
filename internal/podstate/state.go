package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// The values of Mode.
const (
	ModeInit       = "init"
	ModeScheduling = "scheduling"
)

// State is where a pod stands. The controller writes its Condition and Verdict to the pod, unless its Status is empty.
type State struct {
	Condition
	Verdict verdict.Verdict
	// Deadline is when the clock alone will change the state, or zero.
	Deadline time.Time
}

// State follows from the pod alone, so it is right while the controller lags or is down.
func (p *Pod) State(now time.Time) State { return p.StateWith(p.Verdict, p.Condition, now) }

// StateWith is the state that the pod would have with this verdict, and c as the controller's word on it.
// What the gate has done overrules both.
func (p *Pod) StateWith(v verdict.Verdict, c Condition, now time.Time) State {
	gate, s := p.gate(), State{Verdict: v, Condition: c}
	if len(gate.met) > 0 {
		s.Verdict.Items = verdict.WithFindings(v.Items, gate.met)
	}
	if last := verdict.ItemsIn(gate.LastWords); len(last) > 0 && gate.TimedOut && gate.RunningSince.IsZero() {
		// Its last words name all that still blocked, so what else it had found has since passed.
		s.Verdict.Items = verdict.WithFindings(s.Verdict.Items, append(allMet(verdict.Findings(v.Items)), last...))
	}
	ready := v.State == verdict.Ready
	released := Condition{corev1.ConditionTrue, ReasonReleased, "Released by hand; the requirements may not hold."}
	met := func() {
		s.Verdict.State, s.Verdict.Items = verdict.Ready, p.allMetAtGate(v.Items)
		s.Condition = Condition{corev1.ConditionTrue, ReasonReady, "Every requirement was met." + longestWaits(s.Verdict.Items)}
	}

	switch {
	case !p.Labelled() && p.Gate == nil && !p.SchedulingGated && c.Status == "":
		s.Condition = Condition{Reason: ReasonNotGated}
	case v.ByHand():
		s.Condition = released
	case gate.Passed && gate.TimedOut:
		// Ready, or after a node reboot the gate would sit out its time-out again.
		s.Verdict.State, s.Condition = verdict.Ready, StartedWithout(p.blockers(s.Verdict.Items))
		if len(v.Items) == 0 {
			s.Verdict.Items = []verdict.Item{{State: verdict.Waiting, Requirement: names.Requires, Reason: ReasonTimedOut, Message: "not checked in time"}}
		}
	case gate.TimedOut && p.Ended():
		s.Condition = Unmet(ReasonTimedOut, "Gave up after %s waiting for %s", gate.Args.Timeout, p.blockers(s.Verdict.Items))
	case gate.outOfMemory && p.Ended():
		s.Condition = Unmet(ReasonFailed, "The gate could not run: %s", gate.Fault)
	case gate.Refused():
		s.Condition = Unmet(ReasonInvalid, "The gate does not understand its arguments, so recreate or release the pod. %s", gate.LastWords)
	case !ready && gate.Passed:
		met() // the gate had read a ready verdict before this one reached it
	case p.Ended() && (p.SchedulingGated || p.atGate() || p.Gate == nil && !ready && !p.AppStarted):
		if s.Status = ""; c.Reason != ReasonTimedOut {
			s.Reason = ReasonFailed
		}
	case !ready && (p.SchedulingGated || p.atGate()):
		if s.Reason = cmp.Or(c.Reason, ReasonWaiting); c.Status == "" && len(v.Items) == 0 {
			s.Reason = ReasonNoVerdict
		}
	case !ready && p.Gate == nil:
		s.Condition = Unmet(ReasonReleased, "Someone else removed the scheduling gate %s before the requirements were confirmed. Not met: %s",
			names.SchedulingGate, cmp.Or(DescribeBlockers(v.Items), "nothing that is known"))
		s.Status = corev1.ConditionTrue
	case !ready:
		s.Verdict.State, s.Condition = verdict.Ready, released // so that the gate passes after a reboot
	case p.startedAnyway(v, c), p.SchedulingGated && c.Reason == ReasonRefused:
	case len(gate.Args.Checks) > 0 && !gate.Passed && !p.Ended():
		s.Condition, s.Deadline = Unmet(ReasonInPodChecks, "Waiting for %s", p.inPodBlockers(s.Verdict.Items)), gate.Deadline()
		if gate.TimedOut || !s.Deadline.IsZero() && !now.Before(s.Deadline) {
			s.Condition, s.Deadline = Unmet(ReasonTimedOut, "After %s, still waiting for %s", gate.Args.Timeout, p.inPodBlockers(s.Verdict.Items)), time.Time{}
		}
	case Blocked(v.Items):
		s.Condition = released // someone has edited the first line
	default:
		met()
	}
	s.Condition = p.overruled(s.Condition)
	return s
}

// overruled puts first what matters more than any requirement: that the pod is going, or that its gate cannot run.
func (p *Pod) overruled(c Condition) Condition {
	switch {
	case p.DeletionTimestamp != nil && c.Status != corev1.ConditionTrue && c.Reason != ReasonNotGated:
		return Condition{Reason: ReasonTerminating}
	case p.DeletionTimestamp != nil:
		return Condition{Reason: c.Reason, Message: c.Message}
	case p.gate().Fault == "" || p.Ended() || slices.Contains([]string{ReasonGateNotRunning, ReasonTimedOut, ReasonFailed}, c.Reason):
		return c
	}
	return Unmet(ReasonGateNotRunning, "The gate cannot run, so the pod cannot start: %s", p.Gate.Fault)
}

// startedAnyway tells a time-out that let the pod start from one after which it waits on.
func (p *Pod) startedAnyway(v verdict.Verdict, c Condition) bool {
	if c.Reason != ReasonTimedOut || v.State != verdict.Ready || v.ByHand() {
		return false
	}
	spec, _ := p.Spec()
	return (spec.StartOnTimeout || p.gate().Args.StartOnTimeout) &&
		(p.Gate == nil || Blocked(v.Items) || p.Gate.Passed && p.Gate.TimedOut || !p.Gate.Passed && p.AppStarted)
}

// Waiting says whether readygate is what keeps the pod from starting.
func (p *Pod) Waiting() bool {
	// When its sandbox is rebuilt, a pod runs the gate again and may keep the phase Running.
	again := p.Phase == corev1.PodRunning && (!p.gate().RunningSince.IsZero() || p.gate().Fault != "")
	switch {
	case p.DeletionTimestamp != nil || p.Phase != corev1.PodPending && !again:
		return false
	case p.SchedulingGated:
		return true
	case p.Gate == nil || p.Gate.Passed:
		return false
	}
	v := p.Verdict
	return p.Gate.Fault != "" || v.State != verdict.Ready || (len(p.Gate.Args.Checks) > 0 || p.Gate.Refused()) && !v.ByHand()
}

// Mode names what holds the pod now, or held it last.
func (p *Pod) Mode() string {
	if p.SchedulingGated || p.Gate == nil {
		return ModeScheduling
	}
	return ModeInit
}

// Outcome is how the wait ended, as recorded on the pod. It is empty while the pod waits, as it may do after a
// time-out or a failure.
func (p *Pod) Outcome() string {
	switch c := p.Condition; {
	case c.Status == corev1.ConditionTrue:
		return strings.ToLower(c.Reason)
	case c.Reason == ReasonTimedOut && p.Ended(), p.startedAnyway(p.Verdict, c):
		return "timed_out"
	case c.Reason == ReasonFailed && (p.Ended() || p.Mode() == ModeInit && !p.Gate.Args.KeepWaiting):
		return "failed"
	}
	return ""
}

// blockers describes what a gate that timed out was waiting for.
func (p *Pod) blockers(items []verdict.Item) string {
	if Blocked(items) {
		return DescribeBlockers(items)
	}
	return p.inPodBlockers(items)
}

// inPodBlockers gives the causes that the gate has reported or, until it has, where to look.
func (p *Pod) inPodBlockers(items []verdict.Item) string {
	if found := verdict.Blockers(verdict.Findings(items)); len(found) > 0 {
		return describe(found)
	}
	var checks []string
	for _, check := range p.Gate.Args.Checks[len(p.Gate.met):] {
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

func allMet(items []verdict.Item) (met []verdict.Item) {
	for _, item := range items {
		if item.State != verdict.Ready || item.Reason != "" {
			item = verdict.Item{State: verdict.Ready, Requirement: item.Requirement, Waited: item.Waited}
		}
		met = append(met, item)
	}
	return met
}
