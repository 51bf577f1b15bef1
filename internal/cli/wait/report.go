package wait

import (
	"slices"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// ReasonNotChecked marks a requirement whose first check has not returned.
const ReasonNotChecked = "NotChecked"

// Report is where a wait stands.
type Report struct {
	Items       []verdict.Item // one for each requirement, in order
	Notes       []string
	Stabilising bool // all hold, but not yet for long enough
}

func newReport(list []requires.Requirement, status engine.Status) Report {
	report := Report{Stabilising: status.Stabilising && !status.Holds}
	for _, r := range list {
		result := status.Results[r.String()]
		if result.State == "" {
			result = gates.Result{State: gates.Waiting, Reason: ReasonNotChecked, Message: "no answer yet"}
		}
		report.Items = append(report.Items, engine.Item(r, result))
		for _, note := range result.Notes {
			report.Notes = append(report.Notes, r.Redacted()+": "+note.Message)
		}
	}
	return report
}

// Blockers are the items that do not hold.
func (r Report) Blockers() []verdict.Item { return verdict.Blockers(r.Items) }

func (r Report) failed() bool {
	return slices.ContainsFunc(r.Items, func(item verdict.Item) bool { return item.State == verdict.Failed })
}

func (r Report) equal(other Report) bool {
	return r.Stabilising == other.Stabilising && slices.Equal(r.Items, other.Items) && slices.Equal(r.Notes, other.Notes)
}
