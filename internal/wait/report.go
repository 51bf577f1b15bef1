package wait

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// ReasonNotChecked marks a requirement whose first check has not returned.
const ReasonNotChecked = reasons.NotChecked

// Report is where a wait stands.
type Report struct {
	Items       []verdict.Item      // one for each requirement, in order; a set's item has only counts
	Objects     map[string][]Object // of each set, by its item's Requirement
	Notes       []string
	Stabilising bool // all hold, but not yet for long enough
}

// Object is a member of a set.
type Object struct {
	verdict.Item
	Idle   string `json:"idle,omitempty"`   // why it is not waited for
	HeldBy string `json:"heldBy,omitempty"` // an earlier object whose blocker has the same cause
}

func newReport(list []requires.Requirement, status engine.Status) Report {
	report := Report{Stabilising: status.Stabilising && !status.Holds, Objects: map[string][]Object{}}
	for _, r := range list {
		result := status.Results[r.String()]
		item := itemOf(r.Redacted(), result)
		pending := 0
		for _, child := range result.Children {
			report.Objects[item.Requirement] = append(report.Objects[item.Requirement], Object{itemOf(child.Requirement, child.Result), child.Idle, child.HeldBy})
			if child.State != gates.Ready {
				pending++
			}
		}
		// A set's own blocker, such as a release that has failed, keeps its words.
		if fromChild := slices.ContainsFunc(result.Children, func(c gates.Child) bool { return c.Reason == result.Reason }); pending > 0 && item.State != verdict.Ready && fromChild {
			item.Message, item.Hint = fmt.Sprintf("%d of %s ready", len(result.Children)-pending, sanitize.Count(len(result.Children), "object")), ""
		}
		report.Items = append(report.Items, item)
		for _, note := range result.Notes {
			report.Notes = append(report.Notes, r.Redacted()+": "+note.Message)
		}
	}
	return report
}

func itemOf(requirement string, result gates.Result) verdict.Item {
	if result.State == "" {
		result = gates.Waits(ReasonNotChecked, "no answer yet")
	}
	return engine.Item(requirement, result)
}

// Blockers are the items that do not hold.
func (r Report) Blockers() []verdict.Item { return verdict.Blockers(r.Items) }

// Unfolded lists the items. A set that does not hold is followed by the objects that block it,
// leaving out any object whose cause an earlier one has.
func (r Report) Unfolded() (items []verdict.Item) {
	for _, item := range r.Items {
		items = append(items, item)
		for _, state := range []verdict.State{verdict.Failed, verdict.Waiting} {
			for _, object := range r.Objects[item.Requirement] {
				if object.State == state && object.HeldBy == "" && item.State != verdict.Ready {
					items = append(items, object.Item)
				}
			}
		}
	}
	return items
}

// Slowest returns the requirements and members of sets that held the wait up longest.
func (r Report) Slowest(count int) (items []verdict.Item) {
	for _, item := range r.Items {
		objects := r.Objects[item.Requirement]
		if len(objects) == 0 {
			objects = []Object{{Item: item}}
		}
		for _, object := range objects {
			if object.Waited > 0 {
				items = append(items, object.Item)
			}
		}
	}
	slices.SortStableFunc(items, func(a, b verdict.Item) int { return cmp.Compare(b.Waited, a.Waited) })
	return items[:min(len(items), count)]
}

func (r Report) failed() bool {
	return slices.ContainsFunc(r.Items, func(item verdict.Item) bool { return item.State == verdict.Failed })
}

// stopwatch records when each requirement or object stopped blocking. The time is zero while it still blocks.
type stopwatch map[string]verdict.Seconds

// stamp gives the items that are ready now the time that they held things up.
func (s stopwatch) stamp(r Report, elapsed time.Duration) Report {
	stamp := func(item *verdict.Item) {
		switch waited, blocked := s[item.Requirement]; {
		case item.Reason == ReasonNotChecked:
		case item.State != verdict.Ready:
			s[item.Requirement] = 0
		case blocked:
			item.Waited = cmp.Or(waited, verdict.SecondsOf(elapsed, 100*time.Millisecond))
			s[item.Requirement] = item.Waited
		}
	}
	for i := range r.Items {
		stamp(&r.Items[i])
		for j := range r.Objects[r.Items[i].Requirement] {
			stamp(&r.Objects[r.Items[i].Requirement][j].Item)
		}
	}
	return r
}
