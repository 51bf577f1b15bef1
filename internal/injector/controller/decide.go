package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

// Reasons of the pod condition and of Events.
const (
	reasonWaiting     = "Waiting"
	reasonStabilising = "Stabilising"
	reasonInPodChecks = "InPodChecks"
	reasonQueued      = "OtherSchedulingGates"
	reasonRefused     = "UpdateRefused"
	reasonFailed      = "Failed"
	reasonTimedOut    = "TimedOut"
	reasonInvalid     = "InvalidRequirements"
	reasonReady       = "Ready"
	reasonReleased    = "Released"
)

const (
	maxMessage    = 4096
	startedAnyway = "Timed out and started anyway, as " + names.OnTimeout + " asks."
)

// goal is how a pod should look.
type goal struct {
	verdict   verdict.Verdict
	condition condition
	lift      bool // remove the scheduling gate
	fail      bool // set the phase to Failed
}

// decision has a nil goal when there is nothing to say yet, or any more.
type decision struct {
	goal    *goal
	revisit time.Time // when the clock alone will change it
}

// undecided says whether the pod's requirements still need evaluating. A ready verdict of ours can be taken back
// until the pod has got past its gates. One that overrules a blocker cannot.
func undecided(p *pod, current verdict.Verdict) bool {
	overrules := current.State == verdict.Ready && (current.ByHand() || blockersOf(current.Items) != "")
	return p.DeletionTimestamp == nil && !p.ended() && !overrules && (p.held || p.gate != nil && !p.gate.passed && !p.started)
}

// decide judges a pod that is undecided.
func decide(p *pod, n needs, status engine.Status, now time.Time) decision {
	if !status.Complete {
		return decision{}
	}
	stored, items := verdict.Parse(p.Annotations[names.Verdict]), n.items(status.Results)
	g := &goal{verdict: verdict.Verdict{State: verdict.Waiting, Items: items, Waited: stored.Waited}}
	holds := status.Holds && len(n.problems) == 0
	blockers := blockersOf(items)

	switch {
	case p.queued():
		message := "Waiting for the scheduling gate " + strings.Join(p.otherGates, ", ") + " to go first; only then do the requirements and the time-out count."
		if blockers != "" {
			message += " Not met so far: " + blockers
		}
		g.condition = unmet(reasonQueued, message)
		return decision{goal: g}
	case holds && p.held && p.gate != nil:
		g.lift, g.condition = true, unmet(reasonWaiting, "The pod may be scheduled; the rest is checked on its node.")
		g.verdict.Waited = waited(p, now)
		return decision{goal: g}
	case holds && (p.held || p.node != ""), !p.held && stored.State == verdict.Ready && blockers == "":
		g.verdict.State = verdict.Ready
		return conclude(p, g.verdict, now)
	case slices.ContainsFunc(items, func(i verdict.Item) bool { return i.State == verdict.Failed }):
		g.verdict.State, g.condition = verdict.Failed, unmet(reasonFailed, "Cannot be met: "+blockers)
		g.fail = p.held && p.expendable(n)
	case len(n.problems) > 0:
		g.condition = unmet(reasonInvalid, "Waiting for "+blockers)
	case blockers != "":
		g.condition = unmet(reasonWaiting, "Waiting for "+blockers)
	case status.Stabilising:
		blockers = fmt.Sprintf("every requirement to hold for %s without a break", n.spec.StableFor)
		g.condition = unmet(reasonStabilising, "Waiting for "+blockers)
	case holds && p.condition.reason != "":
		g.condition = unmet(reasonWaiting, "Every requirement holds. They are checked again when the pod has a node.")
		return decision{goal: g}
	default:
		return decision{} // a confirming evaluation, or a node, is moments away
	}
	return withTimeout(p, n, g, blockers, now)
}

// waited is how much of its time-out a pod with an init container has used before it is scheduled.
func waited(p *pod, now time.Time) time.Duration {
	if p.gate == nil || p.gate.args.Timeout == 0 {
		return 0
	}
	return max(0, now.Sub(p.waitingSince(now))-time.Second).Truncate(time.Second)
}

func withTimeout(p *pod, n needs, g *goal, blockers string, now time.Time) decision {
	timeout, deadline := n.timeout, time.Time{}
	switch {
	case g.fail:
		return decision{goal: g}
	case !p.held:
		timeout, deadline = p.gate.args.Timeout, p.gate.deadline()
	case timeout > 0:
		// A stored time is rounded down, and a time-out must not come early.
		deadline = p.waitingSince(now).Add(timeout + time.Second)
	}
	if expired := p.gate != nil && p.gate.timedOut || !deadline.IsZero() && !now.Before(deadline); !expired {
		return decision{goal: g, revisit: deadline}
	}

	switch {
	case p.held && n.spec.StartOnTimeout:
		g.verdict.State, g.verdict.Waited, g.lift, g.condition = verdict.Ready, waited(p, now), true, startedWithout(blockers)
	case p.held && p.expendable(n):
		g.verdict.State, g.fail = verdict.Failed, true
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("Gave up after %s waiting for %s", timeout, blockers))
	case !p.held && !p.gate.stuckSince.IsZero():
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("After %s the gate has not even started (the pod's Events say why), and it waits for %s", timeout, blockers))
	case g.verdict.State != verdict.Failed:
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("After %s, still waiting for %s", timeout, blockers))
	}
	return decision{goal: g}
}

// deadline is zero for a gate that will report its own time-out, by exiting.
func (g *gate) deadline() time.Time {
	since := g.stuckSince
	if since.IsZero() && g.args.KeepWaiting && !g.args.StartOnTimeout {
		since = g.runningSince
	}
	if g.args.Timeout == 0 || since.IsZero() {
		return time.Time{}
	}
	return since.Add(max(0, g.args.Timeout-g.waited) + time.Second)
}

// blockersOf puts what the controller finds wanting on one line. Hints come last, so that a command copied from
// one never runs on into a requirement's text.
func blockersOf(items []verdict.Item) string {
	var seen, hints []string
	for _, item := range items {
		if item.State == verdict.Ready || item.Reason == itemInPod || item.Reason == itemNeedsNode {
			continue
		}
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

func unmet(reason, message string) condition {
	return condition{corev1.ConditionFalse, reason, sanitize.Clip(sanitize.Line(message), maxMessage)}
}

func startedWithout(blockers string) condition {
	if blockers == "" {
		blockers = "see the log of the " + names.Container + " container"
	}
	return unmet(reasonTimedOut, startedAnyway+" Not met: "+blockers)
}
