package controller

import (
	"slices"
	"time"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// needs is what a pod's annotations ask for, sorted by who can check it.
type needs struct {
	spec     requires.Spec
	timeout  time.Duration
	nodeless bool           // node=same cannot be checked yet
	problems []verdict.Item // they block until the annotations are mended
}

func needsOf(p *podstate.Pod, defaultTimeout time.Duration) needs {
	n := needs{nodeless: p.Node == ""}
	problem := func(subject, message, hint string) {
		n.problems = append(n.problems, verdict.Item{
			State: verdict.Waiting, Requirement: subject, Reason: podstate.ReasonInvalid, Message: message, Hint: hint,
		})
	}
	const mend = "Mend it with kubectl annotate --overwrite, or free the pod with kubectl ready release."

	spec, err := p.Spec()
	switch {
	case err != nil:
		problem(names.Requires, err.Error(), mend)
		return n
	case len(spec.Requirements) == 0:
		problem(names.Requires, "the annotation has been removed", mend)
		return n
	}
	// Only now: a typo in an edit must not bring in a shorter time-out than the pod's own.
	if n.timeout = defaultTimeout; spec.HasTimeout {
		n.timeout = spec.Timeout
	}
	n.spec = spec
	n.spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r requires.Requirement) bool {
		if canCheck(p.Gate, r) {
			return false
		}
		message := "added after the pod was created, so its gate cannot check it"
		if p.Gate != nil && p.Gate.Args.Partial() {
			message = "its gate is not known to check it, and has an argument that this version cannot read"
		}
		problem(r.Redacted(), message, "Recreate the pod.")
		return true
	})
	return n
}

func canCheck(g *podstate.Gate, r requires.Requirement) bool {
	if g == nil {
		return !r.InPod() && !r.SameNode
	}
	return !r.InPod() || g.Args.Runs(r)
}

func (n needs) evaluates(r requires.Requirement) bool {
	return !r.InPod() && (!r.SameNode || !n.nodeless)
}

func (n needs) items(results map[string]gates.Result) []verdict.Item {
	items := slices.Clone(n.problems)
	for _, r := range n.spec.Requirements {
		result := results[r.String()]
		if r.InPod() {
			result = gates.Result{State: gates.Waiting, Reason: verdict.ReasonInPodCheck, Message: "checked inside the pod, once the rest holds"}
		} else if !n.evaluates(r) {
			result = gates.Result{State: gates.Waiting, Reason: verdict.ReasonNotScheduled, Message: "checked once the pod has a node"}
		}
		items = append(items, engine.Item(r.Redacted(), result))
	}
	return items
}

// addWaits says of each ready item that the pod has been told of as a blocker how long it was one.
// A pod's creation is known only to the second.
func (n needs) addWaits(items, stored []verdict.Item, readySince map[string]time.Time, created time.Time) {
	for i, r := range n.spec.Requirements {
		item := &items[len(n.problems)+i]
		before := slices.IndexFunc(stored, func(other verdict.Item) bool { return other.Requirement == item.Requirement })
		switch {
		case item.State != verdict.Ready || before < 0 || stored[before].Reason == verdict.ReasonNotScheduled:
		case stored[before].State == verdict.Ready:
			item.Waited = stored[before].Waited
		default:
			item.Waited = verdict.SecondsOf(readySince[r.String()].Sub(created)-time.Second/2, time.Second)
		}
	}
}
