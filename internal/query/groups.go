package query

import (
	"context"
	"slices"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// contradictions say that an object is there and fails its test. That it is
// missing, or has no such field, only suggests that another one was meant.
var contradictions = []string{reasons.StillExists, reasons.StillTerminating, reasons.ConditionNotMet, reasons.CELFalse, reasons.InProgress, reasons.Unhealthy, reasons.Stalled, reasons.ObjectFailed}

// inEveryGroup looks up the resource of an object: or absent:. It judges kubectl's choice, and lets a namesake in
// another group overturn a pass.
func inEveryGroup(asker tenancy.Asker, t gates.Target) part.Part {
	return part.Part{
		Key: part.KeyOf("resolve", asker, t),
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			named, err := gates.Resolve(ctx, reader, t.Resource)
			if err != nil {
				return gates.Explain(err), nil
			}
			resources := []gates.Resource{named.Resource}
			if named.InDoubt() {
				resources = append(resources, named.Namesakes...)
			}
			// Each child stands for a part, so that Join knows its resource.
			own := gates.Result{State: gates.Ready, Notes: named.Notes()}
			var further []part.Part
			for _, resource := range resources {
				own.Children = append(own.Children, gates.Child{Requirement: resource.GroupResource().String()})
				further = append(further, asker.Guard(t.In(resource), oneOrEvery(t.In(resource))))
			}
			return own, further
		},
		Join: func(own gates.Result, groups []gates.Result) gates.Result { return joinGroups(t.Kind, own, groups) },
	}
}

func joinGroups(kind requires.Kind, own gates.Result, groups []gates.Result) gates.Result {
	if slices.ContainsFunc(groups, func(r gates.Result) bool { return r.State == "" }) {
		return gates.Result{}
	}
	results := []gates.Result{groups[0]}
	var unread []string
	for i := 1; i < len(groups); i++ {
		other, name := groups[i], own.Children[i].Requirement
		switch refused := tenancy.IsRefusal(other.Reason) || other.Denied != nil; {
		case refused && kind != requires.Absent:
			unread = append(unread, name) // the object that was found is evidence enough, but a missing one is not
		case refused, other.Transient, slices.Contains(contradictions, other.Reason):
			results = append(results, other.About(name))
		}
		for child := range set.Objects(other) {
			if slices.Contains(contradictions, child.Reason) {
				results = append(results, child.About(name))
			}
		}
	}
	result := gates.AllOf(results...)
	result.Public = groups[0].Public
	result.Children, result.Notes = groups[0].Children, append(result.Notes, own.Notes...)
	if result.State == gates.Ready {
		result.Object = groups[0].Object
	}
	if len(unread) > 0 {
		result.Notes[len(result.Notes)-1].Message += " For lack of permission, " + sanitize.FirstFew(unread, ", ") + " was not checked."
	}
	return result
}
