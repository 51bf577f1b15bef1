package podstate

import (
	"cmp"
	"slices"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
)

// allMetAtGate takes a check that was last seen to block inside the pod to have done so until the gate ended.
func (p *Pod) allMetAtGate(items []verdict.Item) []verdict.Item {
	met := allMet(items)
	for i, item := range items {
		if _, found := item.Finding(); found && item.State != verdict.Ready && p.gate().Passed {
			met[i].Waited = verdict.SecondsOf(p.Gate.EndedAt.Sub(p.CreationTimestamp.Time), time.Second)
		}
	}
	return met
}

// longestWaits is a sentence with a space before it, or empty if nothing held the pod up.
func longestWaits(items []verdict.Item) string {
	var waits []string
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b verdict.Item) int { return cmp.Compare(b.Waited, a.Waited) }) {
		if item.Waited > 0 {
			waits = append(waits, item.Waited.String()+" for "+sanitize.Clip(item.Requirement, MaxMessage/8))
		}
	}
	if len(waits) == 0 {
		return ""
	}
	return " It waited " + sanitize.FirstFew(waits, ", ")
}
