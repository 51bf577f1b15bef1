package podstate

import (
	"slices"
	"time"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

// Uninstalled is the state of a pod whose verdict nobody will bring up to date. It is false for a pod that needs no
// further verdict. The pod stays held, and keeps only the items that cannot go stale.
func (p *Pod) Uninstalled(now time.Time) (State, bool) {
	needsVerdict := p.SchedulingGated || !p.GateOrZero().Args.NoVerdict && p.Verdict.State != verdict.Ready
	if !p.Undecided() || !needsVerdict {
		return State{}, false
	}
	v := p.Verdict
	if v.State == verdict.Ready {
		v.State = verdict.Waiting
	}
	kept := slices.DeleteFunc(slices.Clone(v.Items), func(item verdict.Item) bool {
		return item.State != verdict.Failed && item.Reason != verdict.ReasonInPodCheck
	})
	v.Items = slices.Insert(kept, 0, verdict.Item{
		State: verdict.Waiting, Requirement: names.Requires, Reason: reasons.Uninstalled,
		Message: "readygate has been uninstalled, so nothing checks the requirements",
		Hint:    "Install readygate again, or start the pod without waiting: " + p.ReleaseCommand(),
	})
	return p.StateWith(v, Unmet(ReasonWaiting, "Waiting for %s", DescribeBlockers(v.Items)), now), true
}
