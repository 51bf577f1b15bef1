package controller

import (
	"slices"
	"time"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Reasons of the verdict's items that come from no check.
const (
	itemInPod     = verdict.ReasonInPodCheck
	itemNeedsNode = "NotScheduled"
	itemInvalid   = "InvalidRequirements"
)

// needs is what a pod's annotations ask for, sorted by who can check it.
type needs struct {
	spec     requires.Spec
	timeout  time.Duration
	nodeless bool           // node=same cannot be checked yet
	problems []verdict.Item // they block until the annotations are mended
}

// needsOf reads the annotations afresh: they can be edited, and another release may have admitted them.
func needsOf(p *pod, defaultTimeout time.Duration) needs {
	n := needs{nodeless: p.node == ""}
	problem := func(subject, message, hint string) {
		n.problems = append(n.problems, verdict.Item{
			State: verdict.Waiting, Requirement: subject, Reason: itemInvalid, Message: message, Hint: hint,
		})
	}
	const mend = "Mend it with kubectl annotate --overwrite, or free the pod with kubectl ready release."

	var args gateargs.Args
	if p.gate != nil {
		args = p.gate.args
	}
	spec, err := args.Spec(p.Annotations)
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
		if canCheck(p.gate, r) {
			return false
		}
		message := "added after the pod was created, so its gate cannot check it"
		if args.Partial() {
			message = "its gate is not known to check it, and has an argument that this version cannot read"
		}
		problem(r.Redacted(), message, "Recreate the pod.")
		return true
	})
	return n
}

func canCheck(g *gate, r requires.Requirement) bool {
	if g == nil {
		return !r.InPod() && !r.SameNode
	}
	return !r.InPod() || g.args.Runs(r)
}

func (n needs) evaluates(r requires.Requirement) bool {
	return !r.InPod() && (!r.SameNode || !n.nodeless)
}

// evaluated lists the requirements that the engine's results answer, in their order.
func (n needs) evaluated() (list []requires.Requirement) {
	for _, r := range n.spec.Requirements {
		if n.evaluates(r) {
			list = append(list, r)
		}
	}
	return list
}

func (n needs) items(results []gates.Result) []verdict.Item {
	items := slices.Clone(n.problems)
	for _, r := range n.spec.Requirements {
		item := verdict.Item{State: verdict.Waiting, Requirement: r.Redacted()}
		switch {
		case r.InPod():
			item.Reason, item.Message = itemInPod, "checked inside the pod, once the rest holds"
		case !n.evaluates(r):
			item.Reason, item.Message = itemNeedsNode, "checked once the pod has a node"
		default:
			result := results[0]
			results = results[1:]
			if item.State = verdict.State(result.State); item.State != verdict.Ready {
				item.Reason, item.Message, item.Hint = result.Reason, result.Message, result.Hint
			}
		}
		items = append(items, item)
	}
	return items
}
