package plan

import (
	"slices"
	"time"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

// Requirements is what a pod's annotations ask for, with the default time-out filled in.
type Requirements struct {
	requires.Spec
	// Problems stand for what nobody can check. They block until the annotations are corrected.
	Problems []verdict.Item
}

// RequirementsOf reads a pod's annotations.
func RequirementsOf(p *podstate.Pod, defaultTimeout time.Duration) Requirements {
	const mend = "Correct the pod's annotation with kubectl annotate --overwrite, or start the pod anyway with kubectl ready release."
	// Unreadable annotations get no time-out: a typo in an edit must not replace the pod's own with a shorter default.
	spec, err := p.Spec()
	if err != nil {
		return Requirements{Problems: []verdict.Item{problem(names.Requires, err.Error(), mend)}}
	}
	if len(spec.Requirements) == 0 {
		return Requirements{Problems: []verdict.Item{problem(names.Requires, "the annotation has been removed", mend)}}
	}
	if !spec.HasTimeout {
		spec.Timeout = defaultTimeout
	}
	all := Requirements{Spec: spec}
	all.Requirements = nil
	for _, r := range spec.Requirements {
		if canCheck(p.Gate, r) {
			all.Requirements = append(all.Requirements, r)
		} else {
			all.Problems = append(all.Problems, problem(r.Redacted(), "added after the pod was created, so its gate cannot check it", "Recreate the pod."))
		}
	}
	return all
}

func problem(subject, message, hint string) verdict.Item {
	return verdict.Item{State: verdict.Waiting, Requirement: subject, Reason: podstate.ReasonInvalid, Message: message, Hint: hint}
}

func canCheck(g *podstate.Gate, r requires.Requirement) bool {
	if g == nil {
		return !r.InPod() && !r.SameNode
	}
	return !r.InPod() || g.Args.Runs(r)
}

// Evaluates reports whether the controller can check r now, for a pod on this node or on none.
func Evaluates(r requires.Requirement, node string) bool {
	return !r.InPod() && (!r.SameNode || node != "")
}

// items returns the lines of the pod's next verdict.
func (all Requirements) items(p *podstate.Pod, status engine.Status) []verdict.Item {
	items := slices.Clone(all.Problems)
	for _, r := range all.Requirements {
		item := verdict.Item{State: verdict.Waiting, Requirement: r.Redacted()}
		switch {
		case Evaluates(r, p.Node):
			item = engine.Item(r.Redacted(), status.Results[r.String()])
		case r.InPod():
			item = verdict.LeftToGate(r.Redacted())
		default:
			item.Reason, item.Message = verdict.ReasonNotScheduled, "checked once the pod has a node"
		}
		if item.State == verdict.Ready {
			item.Waited = waitedFor(p, item.Requirement, status.ReadySince[r.String()])
		}
		items = append(items, item)
	}
	if podstate.Blocked(items) {
		return items // the gate stops checking, so its findings are out of date
	}
	return verdict.WithFindings(items, verdict.Findings(p.Verdict.Items))
}

// waitedFor is how long a requirement that is now ready held the pod up. It is zero if no verdict named it as a blocker.
func waitedFor(p *podstate.Pod, requirement string, readySince time.Time) verdict.Seconds {
	stored := p.Verdict.Items
	i := slices.IndexFunc(stored, func(item verdict.Item) bool { return item.Requirement == requirement })
	switch {
	case i < 0 || stored[i].Reason == verdict.ReasonNotScheduled:
		return 0
	case stored[i].State == verdict.Ready:
		return stored[i].Waited
	}
	// The creation time is rounded down, by half a second on average.
	return verdict.SecondsOf(readySince.Sub(p.CreationTimestamp.Time)-time.Second/2, time.Second)
}
