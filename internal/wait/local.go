package wait

import (
	"context"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// localQuery is a check that a pod would make itself, made from the caller's machine.
type localQuery struct {
	requirement requires.Requirement
	options     Options
	checker     *netcheck.Checker
}

// closeSessions ends those that local queries keep between their checks.
func closeSessions(queries engine.Queries) {
	for _, query := range queries {
		if local, isLocal := query.(localQuery); isLocal {
			local.checker.Close()
		}
	}
}

func (q localQuery) Key() string { return "local " + q.requirement.String() }

func (q localQuery) Check(ctx context.Context, _ gates.Cluster) gates.Result {
	if q.options.OnlyList {
		return gates.Result{}
	}
	item, output := q.checker.Check(ctx)
	if output != "" {
		item.Message += ": " + output
	}
	return gates.Result{State: gates.State(item.State), Reason: item.Reason, Message: item.Message, Hint: item.Hint, Transient: true}
}
