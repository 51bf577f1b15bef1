package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/names"
	"ready.io/readygate/internal/plain"
	"ready.io/readygate/internal/verdict"
)

// Reasons of the pod condition and of Events.
const (
	reasonWaiting     = "Waiting"
	reasonStabilising = "Stabilising"
	reasonInPodChecks = "InPodChecks"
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

// undecided says whether the pod's requirements still need evaluating.
func undecided(p *pod, current verdict.Verdict) bool {
	return p.DeletionTimestamp == nil && !p.ended() && current.State != verdict.Ready &&
		(p.held || p.gate != nil && !p.gate.passed)
}

// decide judges a pod that is undecided.
func decide(p *pod, n needs, status engine.Status, now time.Time) decision {
	if !status.Complete {
		return decision{}
	}
	items := n.items(status.Results)
	g := &goal{verdict: verdict.Verdict{State: verdict.Waiting, Items: items}}
	holds := status.Holds && len(n.problems) == 0
	blockers := blockersOf(items)

	switch {
	case holds && p.held && n.wantsNode():
		g.lift, g.condition = true, unmet(reasonWaiting, "The pod may be scheduled; the rest is checked on its node.")
		return decision{goal: g}
	case holds && (p.held || p.node != ""):
		g.verdict.State = verdict.Ready
		return conclude(p, g.verdict, now)
	case slices.ContainsFunc(items, func(i verdict.Item) bool { return i.State == verdict.Failed }):
		g.verdict.State, g.condition = verdict.Failed, unmet(reasonFailed, "Cannot be met: "+blockers)
		g.fail = p.held && p.expendable()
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

func withTimeout(p *pod, n needs, g *goal, blockers string, now time.Time) decision {
	timeout, deadline := n.timeout, time.Time{}
	switch {
	case g.fail:
		return decision{goal: g}
	case !p.held:
		timeout, deadline = p.gate.args.Timeout, p.gate.deadline()
	case timeout > 0:
		// The creation time is rounded down, and a time-out must not come early.
		deadline = p.CreationTimestamp.Add(timeout + time.Second)
	}
	if expired := p.gate != nil && p.gate.timedOut || !deadline.IsZero() && !now.Before(deadline); !expired {
		return decision{goal: g, revisit: deadline}
	}

	switch {
	case p.held && n.spec.StartOnTimeout:
		g.verdict.State, g.lift, g.condition = verdict.Ready, true, startedWithout(blockers)
	case p.held && p.expendable():
		g.verdict.State, g.fail = verdict.Failed, true
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("Gave up after %s waiting for %s", timeout, blockers))
	case g.verdict.State != verdict.Failed:
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("After %s, still waiting for %s", timeout, blockers))
	}
	return decision{goal: g}
}

// deadline is zero unless the gate will outlast its time-out. Any other gate reports it by exiting.
func (g *gate) deadline() time.Time {
	if g.args.Timeout == 0 || g.runningSince.IsZero() || !g.args.KeepWaiting || g.args.StartOnTimeout {
		return time.Time{}
	}
	return g.runningSince.Add(g.args.Timeout + time.Second)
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
	return condition{corev1.ConditionFalse, reason, plain.Clip(plain.Line(message), maxMessage)}
}

func startedWithout(blockers string) condition {
	if blockers == "" {
		blockers = "see the log of the " + names.Container + " container"
	}
	return unmet(reasonTimedOut, startedAnyway+" Not met: "+blockers)
}
