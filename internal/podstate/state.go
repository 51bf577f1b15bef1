package podstate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// State is where a pod stands. The controller writes its Condition and Verdict to the pod, unless its Status is empty.
type State struct {
	Condition
	Verdict verdict.Verdict
	// Deadline is when the clock alone will change the state, or zero.
	Deadline time.Time
}

var releasedByHand = Condition{corev1.ConditionTrue, ReasonReleased, "Released by hand; the requirements may not hold."}

// State follows from the pod alone, so it is right while the controller lags or is down.
func (p *Pod) State(now time.Time) State { return p.StateWith(p.Verdict, p.Condition, now) }

// StateWith is the state that the pod would have if the controller wrote this verdict and condition.
// What has already happened to the pod overrules both.
func (p *Pod) StateWith(v verdict.Verdict, c Condition, now time.Time) State {
	v = p.asGateReads(v)
	gate, s := p.GateOrZero(), State{Verdict: v, Condition: c}
	switch {
	case !p.Labelled() && p.Gate == nil && !p.SchedulingGated && c.Status == "":
		s.Condition = Condition{Reason: ReasonNotGated}
	case v.ByHand():
		s.Condition = releasedByHand
	case gate.TimedOut && gate.Passed && v.Started && !gate.Args.StartOnTimeout:
		s.Condition = Unmet(ReasonTimedOut, "Timed out and started anyway, because it has started before. Not met: %s", p.describeInPodChecks(v.Items))
	case gate.TimedOut && gate.Passed:
		s.Condition = StartedWithout(p.describeTimeout(v.Items))
		s.Verdict.State = verdict.Ready // or the gate would wait out its time-out again after a node reboot
		if len(v.Items) == 0 {          // which would now read as a release by hand
			s.Verdict.Items = []verdict.Item{{State: verdict.Waiting, Requirement: names.Requires, Reason: ReasonTimedOut, Message: "not checked in time"}}
		}
	case gate.TimedOut && p.Ended():
		s.Condition = Unmet(ReasonTimedOut, "Gave up after %s waiting for %s", gate.Args.Timeout, p.describeTimeout(v.Items))
	case gate.outOfMemory && p.Ended():
		s.Condition = Unmet(ReasonFailed, "The gate could not run: %s", gate.Fault)
	case gate.ExitCode == gateargs.ExitUsage:
		s.Condition = Unmet(ReasonInvalid, "The gate does not understand its arguments, so recreate or release the pod. %s", gate.LastWords)
	case p.endedWhileHeld(v) && c.Reason == ReasonTimedOut:
		s.Status = ""
	case p.endedWhileHeld(v):
		s.Status, s.Reason = "", ReasonFailed
	case v.State == verdict.Ready:
		s = p.withReadyVerdict(s, now)
	default:
		s = p.withUnreadyVerdict(s)
	}
	s.Verdict.Items = p.withGateFindings(s.Verdict.Items)
	s.Verdict.Started = v.Started || gate.Args.RestartedTimeout > 0 && !p.held() && !v.ByHand()
	s.Condition = p.overruled(s.Condition)
	return s
}

// asGateReads fills in what a gate takes for granted: that a pod with only in-pod checks has nothing else to wait for,
// and that checks which were met once are open again when the gate runs again.
func (p *Pod) asGateReads(v verdict.Verdict) verdict.Verdict {
	gate := p.GateOrZero()
	if gate.Args.NoVerdict && p.Node != "" && v.State == verdict.Waiting && len(v.ClusterItems()) == 0 {
		v.State = verdict.Ready
		if len(v.Items) == 0 {
			for _, check := range gate.Args.Checks {
				v.Items = append(v.Items, verdict.LeftToGate(check.Redacted()))
			}
		}
	}
	if (v.Started || p.AppStarted) && !gate.RunningSince.IsZero() || v.Started && gate.TimedOut {
		v.Items = slices.Clone(v.Items)
		for _, check := range gate.Args.Checks {
			open := verdict.LeftToGate(check.Redacted())
			if at := slices.IndexFunc(v.Items, open.SameRequirement); at >= 0 && v.Items[at].Reason != verdict.ReasonInPodCheck {
				v.Items[at] = open
			}
		}
	}
	return v
}

func (p *Pod) endedWhileHeld(v verdict.Verdict) bool {
	// Someone else removed the scheduling gate, and the pod ended before it ran.
	neverRan := p.Gate == nil && v.State != verdict.Ready && !p.AppStarted
	return p.Ended() && (p.held() || neverRan)
}

// withUnreadyVerdict asks whether the pod still waits and, if not, how it got past the verdict.
func (p *Pod) withUnreadyVerdict(s State) State {
	switch {
	case p.held() && s.Status == "" && len(s.Verdict.Items) == 0:
		s.Reason = ReasonNoVerdict
	case p.held():
		s.Reason = cmp.Or(s.Reason, ReasonWaiting)
	case p.Gate == nil:
		s.Condition = Unmet(ReasonReleased, "Someone else removed the scheduling gate %s before the requirements were confirmed. Not met: %s",
			names.SchedulingGate, cmp.Or(DescribeBlockers(s.Verdict.Items), "nothing that is known"))
		s.Status = corev1.ConditionTrue
	case p.Gate.Passed: // it read a ready verdict before this one reached it
		return p.allMet(s.Verdict)
	default: // the app has run before, and the gate must pass again after a reboot
		s.Verdict.State, s.Condition = verdict.Ready, releasedByHand
	}
	return s
}

// withReadyVerdict asks what, if anything, still stands between the verdict and a pass.
func (p *Pod) withReadyVerdict(s State, now time.Time) State {
	gate := p.GateOrZero()
	checking := len(gate.Args.Checks) > 0 && !gate.Passed && !p.Ended()
	deadline := gate.Deadline()
	switch {
	case checking && s.Verdict.Started && !gate.RunningSince.IsZero():
		s.Condition = Unmet(ReasonInPodChecks, "It has started before, so it waits at most %s for %s", gate.Args.TimeoutOf(s.Verdict), p.describeInPodChecks(s.Verdict.Items))
	case p.startedAnyway(s.Verdict, s.Condition), p.SchedulingGated && s.Reason == ReasonRefused:
		// The controller's condition says more than the pod shows.
	case checking && s.Verdict.Started && s.Status != "" && gate.Fault == "":
		// The kubelet has lost the gate's status, or has yet to run it again.
	case checking && (gate.TimedOut || !deadline.IsZero() && !now.Before(deadline)):
		s.Condition = Unmet(ReasonTimedOut, "After %s, still waiting for %s", gate.Args.Timeout, p.describeInPodChecks(s.Verdict.Items))
	case checking:
		s.Condition, s.Deadline = Unmet(ReasonInPodChecks, "Waiting for %s", p.describeInPodChecks(s.Verdict.Items)), deadline
	case Blocked(s.Verdict.Items): // someone has edited the verdict's first line
		s.Condition = releasedByHand
	default:
		return p.allMet(s.Verdict)
	}
	return s
}

// overruled replaces c with what matters more than any requirement: that the pod is being deleted, or that its gate cannot run.
func (p *Pod) overruled(c Condition) Condition {
	switch {
	case p.DeletionTimestamp != nil && c.Status != corev1.ConditionTrue && c.Reason != ReasonNotGated:
		return Condition{Reason: ReasonTerminating}
	case p.DeletionTimestamp != nil:
		return Condition{Reason: c.Reason, Message: c.Message}
	case p.GateOrZero().Fault == "" || p.Ended() || slices.Contains([]string{ReasonGateNotRunning, ReasonTimedOut, ReasonFailed}, c.Reason):
		return c
	}
	return Unmet(ReasonGateNotRunning, "The gate cannot run, so the pod cannot start: %s", p.Gate.Fault)
}

// startedAnyway reports whether the condition tells of a time-out that let the pod start, and not of one after which it waits on.
func (p *Pod) startedAnyway(v verdict.Verdict, c Condition) bool {
	if c.Reason != ReasonTimedOut || v.State != verdict.Ready || v.ByHand() {
		return false
	}
	spec, _ := p.Spec()
	return (spec.StartOnTimeout || p.GateOrZero().Args.StartOnTimeout) &&
		(p.Gate == nil || Blocked(v.Items) || p.Gate.Passed && p.Gate.TimedOut || !p.Gate.Passed && p.AppStarted)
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
