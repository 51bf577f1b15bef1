// Package plan decides how a gated pod should look, and when to write that to it. It does no I/O.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/internal/podstate"
)

// nodeGrace saves a "waiting for a node" write for the many pods that are scheduled at once.
const nodeGrace = 2 * time.Second

// Action is what to do to a pod besides writing its state.
type Action int

// The actions.
const (
	NoAction Action = iota
	Ungate          // remove our scheduling gate
	Fail            // set the phase to Failed
)

// Desired is how a pod should look. Its Status is empty when there is nothing to write.
type Desired struct {
	podstate.State
	Action Action
}

// ForState wants the pod in this state, and without our scheduling gate if the verdict is ready.
func ForState(p *podstate.Pod, s podstate.State) Desired {
	if p.SchedulingGated && !p.Ended() && s.Verdict.State == verdict.Ready {
		return Desired{State: s, Action: Ungate}
	}
	return Desired{State: s}
}

// Decide judges an undecided pod by the results of its requirements.
func Decide(p *podstate.Pod, r Requirements, status engine.Status, now time.Time) (d Desired) {
	if !status.Complete {
		return Desired{}
	}
	d.Verdict = verdict.Verdict{State: verdict.Waiting, Items: r.items(p, status), Waited: p.Verdict.Waited}
	holds := status.Holds && len(r.Problems) == 0
	blocked := podstate.Blocked(d.Verdict.Items)
	staysReady := !p.SchedulingGated && p.Verdict.State == verdict.Ready && !blocked

	switch {
	case p.Queued():
		message := "Waiting for the scheduling gate " + strings.Join(p.OtherGates, ", ") + " to go first; only then do the requirements and the time-out count."
		if blocked {
			message += " Not met so far: " + podstate.DescribeBlockers(d.Verdict.Items)
		}
		d.Condition = podstate.Unmet(podstate.ReasonQueued, "%s", message)
	case holds && p.SchedulingGated && p.Gate != nil:
		d.Action, d.Verdict.Waited = Ungate, timeoutUsed(p, now)
		d.Condition = podstate.Unmet(podstate.ReasonWaiting, "The pod may be scheduled; the rest is checked on its node.")
	case holds && (p.SchedulingGated || p.Node != ""), staysReady:
		d.Verdict.State = verdict.Ready
		return ForState(p, p.StateWith(d.Verdict, podstate.Condition{}, now))
	case blocked || status.Stabilising:
		return d.keptWaiting(p, r, now)
	case !holds:
		return Desired{} // the engine is about to confirm the results
	case p.Condition.Status == "" && now.Before(p.CreationTimestamp.Add(nodeGrace)):
		d.Deadline = p.CreationTimestamp.Add(nodeGrace)
	default:
		d.Condition = podstate.Unmet(podstate.ReasonWaitingForNode, "Waiting for a node. The requirements hold, and are checked again when the pod has a node.")
	}
	return d
}

// keptWaiting completes d for a pod whose requirements do not hold, or have not held for long enough.
func (d Desired) keptWaiting(p *podstate.Pod, r Requirements, now time.Time) Desired {
	blockers := podstate.DescribeBlockers(d.Verdict.Items)
	switch {
	case slices.ContainsFunc(d.Verdict.Items, func(i verdict.Item) bool { return i.State == verdict.Failed }):
		d.Verdict.State = verdict.Failed
		d.Condition = podstate.Unmet(podstate.ReasonFailed, "Cannot be met: %s", blockers)
	case len(r.Problems) > 0:
		d.Condition = podstate.Unmet(podstate.ReasonInvalid, "Waiting for %s", blockers)
	case podstate.Blocked(d.Verdict.Items):
		d.Condition = podstate.Unmet(podstate.ReasonWaiting, "Waiting for %s", blockers)
	default:
		blockers = fmt.Sprintf("every requirement to hold for %s without a break", r.StableFor)
		d.Condition = podstate.Unmet(podstate.ReasonStabilising, "Waiting for %s", blockers)
	}
	if d.Verdict.State == verdict.Failed && canFail(p, r) {
		d.Action = Fail
	} else {
		d = d.withTimeout(p, r, blockers, now)
	}
	state := p.StateWith(d.Verdict, d.Condition, now)
	d.Verdict, d.Condition = state.Verdict, state.Condition
	return d
}

// canFail reports whether the controller should fail a pod that gives up. Once scheduled, the init container does that.
func canFail(p *podstate.Pod, r Requirements) bool {
	if !p.SchedulingGated {
		return false
	}
	if !r.Scheduling { // the pod did not choose scheduling mode, so it ends as its init container would have ended it
		return !p.RestartsAlways
	}
	// Any controller but a Job would only create another pod.
	kind := owner.Controller(p.OwnerReferences).Kind
	return kind == "" || kind == owner.Job.Kind
}

func (d Desired) withTimeout(p *podstate.Pod, r Requirements, blockers string, now time.Time) Desired {
	timeout, deadline := timeoutOf(p, r, now)
	expired := p.Gate != nil && p.Gate.TimedOut || !deadline.IsZero() && !now.Before(deadline)
	switch {
	case !expired:
		d.Deadline = deadline
	case p.SchedulingGated && r.StartOnTimeout:
		d.Action, d.Condition = Ungate, podstate.StartedWithout(blockers)
		d.Verdict.State, d.Verdict.Waited = verdict.Ready, timeoutUsed(p, now)
	case canFail(p, r):
		d.Action, d.Verdict.State = Fail, verdict.Failed
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "Gave up after %s waiting for %s", timeout, blockers)
	case !p.SchedulingGated && !p.Gate.StuckSince.IsZero():
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "After %s the gate has not even started (%s), and it waits for %s",
			timeout, cmp.Or(p.Gate.Fault, "the pod's Events say why"), blockers)
	case d.Verdict.State != verdict.Failed:
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "After %s, still waiting for %s", timeout, blockers)
	}
	return d
}

// timeoutOf returns a zero deadline if the controller has none to enforce.
func timeoutOf(p *podstate.Pod, r Requirements, now time.Time) (timeout time.Duration, deadline time.Time) {
	if !p.SchedulingGated {
		return p.Gate.Args.Timeout, p.Gate.Deadline()
	}
	if r.Timeout == 0 {
		return 0, time.Time{}
	}
	// Stored times are rounded down to the second, and a time-out must not come early.
	return r.Timeout, timeoutStart(p, now).Add(r.Timeout + time.Second)
}

// timeoutStart is when the time-out of a pod that our scheduling gate holds began to run.
func timeoutStart(p *podstate.Pod, now time.Time) time.Time {
	switch p.Condition.Reason {
	case podstate.ReasonQueued:
		return now
	case "":
		return p.CreationTimestamp.Time
	}
	return p.ChangedAt
}

// timeoutUsed is how much of its time-out a pod with an init container has used before it is scheduled.
func timeoutUsed(p *podstate.Pod, now time.Time) time.Duration {
	if p.Gate == nil || p.Gate.Args.Timeout == 0 {
		return 0
	}
	return max(0, now.Sub(timeoutStart(p, now))-time.Second).Truncate(time.Second)
}
