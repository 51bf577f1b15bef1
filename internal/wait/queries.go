package wait

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// bind also returns the checkers of the local queries, which keep sessions until they are closed.
func bind(ctx context.Context, live *cluster.Cluster, list []requires.Requirement, o Options) (_ engine.Queries, checkers []*netcheck.Checker, _ error) {
	caller := query.Waiter{Namespace: cmp.Or(o.Namespace, metav1.NamespaceDefault), Node: o.Node}
	manifests, err := readManifests(ctx, list, o)
	if err != nil {
		return nil, nil, err
	}
	queries, err := engine.Bind(list, func(r requires.Requirement) (query.Query, error) {
		switch {
		case r.NeedsDriver() && o.Drivers == nil:
			return query.Query{}, errors.New("this needs a driver; import ready.io/readygate/pkg/ready/drivers, and set Options.Drivers to drivers.All()")
		case r.InPod():
			checker := netcheck.NewChecker(r, netcheck.Env{}, o.Drivers)
			checkers = append(checkers, checker)
			return localQuery(r, checker, o), nil
		case r.Kind == requires.DryRun:
			return newDryRun(live, r.Name, caller.Namespace, o.Stdin)
		case r.SameImage || r.Once:
			return query.Query{}, errors.New("image=same and once=true are about the waiting pod's workload, and there is no pod here; leave them out")
		case r.SameNode && o.Node == "":
			return query.Query{}, errors.New("node=same means the waiting pod's node, and there is no pod here; leave it out")
		}
		return manifests.query(r, caller, o), kinds.Validate(r)
	})
	return queries, checkers, err
}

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
