package controller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// conclude judges a pod whose requirements need no more evaluating: its condition follows its verdict and its gate.
func conclude(p *pod, v verdict.Verdict, now time.Time) decision {
	g := &goal{verdict: v, lift: p.held && v.State == verdict.Ready && !p.ended()}
	var gate gate
	if p.gate != nil {
		gate = *p.gate
	}
	released := condition{corev1.ConditionTrue, reasonReleased, "Released by hand; the requirements may not hold."}
	met := condition{corev1.ConditionTrue, reasonReady, "Every requirement was met."}

	switch {
	case p.DeletionTimestamp != nil:
		return decision{}
	case v.ByHand():
		g.condition = released
	case gate.passed && gate.timedOut:
		// Ready, or after a node reboot the gate would sit out its time-out again.
		g.verdict.State, g.condition = verdict.Ready, startedWithout(blockersOf(v.Items))
		if len(v.Items) == 0 {
			g.verdict.Items = []verdict.Item{{State: verdict.Waiting, Requirement: names.Requires, Reason: reasonTimedOut, Message: "not checked in time"}}
		}
	case gate.timedOut && p.ended():
		g.condition = unmet(reasonTimedOut, gaveUp(p, v))
	case gate.refusal != "":
		g.condition = unmet(reasonInvalid, "The gate does not understand its arguments, so recreate or release the pod. "+gate.refusal)
	case v.State != verdict.Ready && gate.passed:
		// The gate had read a ready verdict before this one reached it.
		g.verdict.State, g.verdict.Items, g.condition = verdict.Ready, allMet(v.Items), met
	case v.State != verdict.Ready && (p.held || p.gate != nil && !p.started || p.gate == nil && p.ended() && !p.started):
		return decision{} // it ended while it waited
	case v.State != verdict.Ready && p.gate == nil:
		g.condition = gateRemoved(v)
	case v.State != verdict.Ready:
		g.verdict.State, g.condition = verdict.Ready, released // so that the gate passes after a reboot
	case p.condition.reason == reasonTimedOut && strings.HasPrefix(p.condition.message, startedAnyway):
		g.condition = p.condition
	case len(gate.args.Checks) > 0 && !gate.passed:
		return awaitInPodChecks(p, g, now)
	case blockersOf(v.Items) != "":
		g.condition = released // someone has edited the first line
	default:
		g.verdict.Items, g.condition = allMet(v.Items), met
	}
	return decision{goal: g}
}

func gateRemoved(v verdict.Verdict) condition {
	message := "Someone else removed the scheduling gate " + names.SchedulingGate + " before the requirements were confirmed."
	if blockers := blockersOf(v.Items); blockers != "" {
		message += " Not met: " + blockers
	}
	removed := unmet(reasonReleased, message)
	removed.status = corev1.ConditionTrue
	return removed
}

func awaitInPodChecks(p *pod, g *goal, now time.Time) decision {
	deadline := p.gate.deadline()
	if p.gate.timedOut || !deadline.IsZero() && !now.Before(deadline) {
		g.condition = unmet(reasonTimedOut, fmt.Sprintf("After %s, still waiting for %s", p.gate.args.Timeout, inPodChecks(p)))
		return decision{goal: g}
	}
	g.condition = unmet(reasonInPodChecks, "Waiting for "+inPodChecks(p))
	return decision{goal: g, revisit: deadline}
}

func gaveUp(p *pod, v verdict.Verdict) string {
	blockers := blockersOf(v.Items)
	switch {
	case blockers != "":
	case v.State == verdict.Ready && len(p.gate.args.Checks) > 0:
		blockers = inPodChecks(p)
	default:
		blockers = "its requirements; see " + gateLog(p)
	}
	return fmt.Sprintf("Gave up after %s waiting for %s", p.gate.args.Timeout, blockers)
}

func inPodChecks(p *pod) string {
	var checks []string
	for _, check := range p.gate.args.Checks {
		checks = append(checks, check.Redacted())
	}
	return fmt.Sprintf("%s, checked inside the pod; see %s", strings.Join(checks, ", "), gateLog(p))
}

func gateLog(p *pod) string {
	return fmt.Sprintf("kubectl logs -n %s %s -c %s", p.Namespace, p.Name, p.gate.name)
}

func allMet(items []verdict.Item) []verdict.Item {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = verdict.Item{State: verdict.Ready, Requirement: item.Requirement}
	}
	return items
}
