package wait

import (
	"context"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// localQuery is a check that a pod would make itself, made from the caller's machine.
func localQuery(r requires.Requirement, checker *netcheck.Checker, o Options) query.Query {
	return query.Plain("local "+r.String(), func(ctx context.Context, _ gates.Reader) gates.Result {
		if o.OnlyList {
			return gates.Result{}
		}
		item, output := checker.Check(ctx)
		blocker := gates.Blocker{Reason: item.Reason, Message: gates.JoinNonEmpty(": ", item.Message, output), Hint: item.Hint}
		return gates.Result{State: gates.State(item.State), Blocker: blocker, Transient: true}
	})
}
