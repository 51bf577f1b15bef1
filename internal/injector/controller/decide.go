package controller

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

// nodeGrace spares a write for the many pods that get their node at once.
const nodeGrace = 2 * time.Second

// desired is how a pod should look. Its Status is empty when there is nothing to say yet, or any more.
type desired struct {
	podstate.State
	ungate bool // remove the scheduling gate
	fail   bool // set the phase to Failed
}

func desire(p *podstate.Pod, s podstate.State) desired {
	return desired{State: s, ungate: p.SchedulingGated && !p.Ended() && s.Verdict.State == verdict.Ready}
}

// decide judges a pod that is undecided.
func decide(p *podstate.Pod, n needs, status engine.Status, now time.Time) (d desired) {
	if !status.Complete {
		return d
	}
	stored, items := p.Verdict(), n.items(status.Results)
	n.addWaits(items, stored.Items, status.ReadySince, p.CreationTimestamp.Time)
	holds, blockers := status.Holds && len(n.problems) == 0, podstate.ClusterBlockers(items)
	if blockers == "" { // or the gate has stopped checking
		items = verdict.WithFindings(items, verdict.Findings(stored.Items))
	}
	d.Verdict = verdict.Verdict{State: verdict.Waiting, Items: items, Waited: stored.Waited}

	switch {
	case p.Queued():
		if blockers != "" {
			blockers = " Not met so far: " + blockers
		}
		d.Condition = podstate.Unmet(podstate.ReasonQueued, "Waiting for the scheduling gate %s to go first; only then do the requirements and the time-out count.%s",
			strings.Join(p.OtherGates, ", "), blockers)
		return d
	case holds && p.SchedulingGated && p.Gate != nil:
		d.ungate, d.Condition = true, podstate.Unmet(podstate.ReasonWaiting, "The pod may be scheduled; the rest is checked on its node.")
		d.Verdict.Waited = waited(p, now)
		return d
	case holds && (p.SchedulingGated || p.Node != ""), !p.SchedulingGated && stored.State == verdict.Ready && blockers == "":
		d.Verdict.State = verdict.Ready
		return desire(p, p.StateWith(d.Verdict, podstate.Condition{}, now))
	case slices.ContainsFunc(items, func(i verdict.Item) bool { return i.State == verdict.Failed }):
		d.Verdict.State, d.Condition = verdict.Failed, podstate.Unmet(podstate.ReasonFailed, "Cannot be met: %s", blockers)
		d.fail = p.SchedulingGated && mayFail(p, n)
	case len(n.problems) > 0:
		d.Condition = podstate.Unmet(podstate.ReasonInvalid, "Waiting for %s", blockers)
	case blockers != "":
		d.Condition = podstate.Unmet(podstate.ReasonWaiting, "Waiting for %s", blockers)
	case status.Stabilising:
		blockers = fmt.Sprintf("every requirement to hold for %s without a break", n.spec.StableFor)
		d.Condition = podstate.Unmet(podstate.ReasonStabilising, "Waiting for %s", blockers)
	case !holds:
		return desired{} // a confirming evaluation is moments away
	case p.Condition.Status == "" && now.Before(p.CreationTimestamp.Add(nodeGrace)):
		d.Deadline = p.CreationTimestamp.Add(nodeGrace)
		return d
	default:
		d.Condition = podstate.Unmet(podstate.ReasonWaitingForNode, "Waiting for a node. The requirements hold, and are checked again when the pod has a node.")
		return d
	}
	d = withTimeout(p, n, d, blockers, now)
	state := p.StateWith(d.Verdict, d.Condition, now)
	d.Verdict, d.Condition = state.Verdict, state.Condition
	return d
}

func withTimeout(p *podstate.Pod, n needs, d desired, blockers string, now time.Time) desired {
	timeout, deadline := n.timeout, time.Time{}
	switch {
	case d.fail:
		return d
	case !p.SchedulingGated:
		timeout, deadline = p.Gate.Args.Timeout, p.Gate.Deadline()
	case timeout > 0:
		// A stored time is rounded down, and a time-out must not come early.
		deadline = waitingSince(p, now).Add(timeout + time.Second)
	}

	switch expired := p.Gate != nil && p.Gate.TimedOut || !deadline.IsZero() && !now.Before(deadline); {
	case !expired:
		d.Deadline = deadline
	case p.SchedulingGated && n.spec.StartOnTimeout:
		d.Verdict.State, d.Verdict.Waited, d.ungate, d.Condition = verdict.Ready, waited(p, now), true, podstate.StartedWithout(blockers)
	case p.SchedulingGated && mayFail(p, n):
		d.Verdict.State, d.fail = verdict.Failed, true
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "Gave up after %s waiting for %s", timeout, blockers)
	case !p.SchedulingGated && !p.Gate.StuckSince.IsZero():
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "After %s the gate has not even started (%s), and it waits for %s",
			timeout, cmp.Or(p.Gate.Fault, "the pod's Events say why"), blockers)
	case d.Verdict.State != verdict.Failed:
		d.Condition = podstate.Unmet(podstate.ReasonTimedOut, "After %s, still waiting for %s", timeout, blockers)
	}
	return d
}

// mayFail says whether failing the pod ends the matter. Any owner but a Job would only make a new one.
// A pod that did not choose scheduling mode ends as its init container would have ended it.
func mayFail(p *podstate.Pod, n needs) bool {
	if !n.spec.Scheduling {
		return !p.RestartsAlways
	}
	kind := owner.Controller(p.OwnerReferences).Kind
	return kind == "" || kind == owner.Job.Kind
}

// waitingSince is when the time-out of a pod that our scheduling gate holds began to run.
func waitingSince(p *podstate.Pod, now time.Time) time.Time {
	switch p.Condition.Reason {
	case podstate.ReasonQueued:
		return now
	case "":
		return p.CreationTimestamp.Time
	}
	return p.ChangedAt
}

// waited is how much of its time-out a pod with an init container has used before it is scheduled.
func waited(p *podstate.Pod, now time.Time) time.Duration {
	if p.Gate == nil || p.Gate.Args.Timeout == 0 {
		return 0
	}
	return max(0, now.Sub(waitingSince(p, now))-time.Second).Truncate(time.Second)
}
