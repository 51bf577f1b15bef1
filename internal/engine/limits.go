package engine

import (
	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

const (
	// RequirementBytes is what a subscriber reserves for each requirement. It pays for an entry with a short result.
	RequirementBytes = 7 << 10
	shortResultBytes = 2 << 10
	// nodeBytes is what a subscription takes for each further part.
	nodeBytes = 160

	// overShareBacklog is the number of a tenant's evaluations that wait for memory from which its new ones join them at once.
	overShareBacklog = 3
)

// keptBytes is what an entry takes beyond RequirementBytes.
func keptBytes(result gates.Result, further []part.Part, usage budget.Usage) int {
	return usage.Held + max(0, result.Size()-shortResultBytes) + len(further)*RequirementBytes
}

func overLimit() gates.Result {
	return gates.Waits(reasons.TooManyRequirements, "the injector has no memory left for the objects that this requirement covers").
		WithHint("readygate tries again when memory is free. Require fewer objects, or ask an administrator to raise the chart's resources.limits.memory.")
}

func tooLarge(err error) gates.Result {
	return gates.Waits(reasons.TooLarge, "reading the objects of this requirement %s", err).
		WithHint("Require fewer or smaller objects, or ask an administrator to raise the chart's resources.limits.memory.")
}
