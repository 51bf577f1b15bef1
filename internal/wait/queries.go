package wait

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

func bind(ctx context.Context, live *cluster.Cluster, list []requires.Requirement, o Options) (engine.Queries, error) {
	caller := gates.Waiter{Namespace: cmp.Or(o.Namespace, metav1.NamespaceDefault), Node: o.Node}
	manifests, err := readManifests(ctx, list, o)
	if err != nil {
		return nil, err
	}
	return engine.Bind(list, func(r requires.Requirement) (engine.Query, error) {
		switch {
		case r.NeedsDriver() && o.Drivers == nil:
			return nil, errors.New("this needs a driver; import ready.io/readygate/pkg/ready/drivers, and set Options.Drivers to drivers.All()")
		case r.InPod():
			return localQuery{r, o, netcheck.NewChecker(r, netcheck.Env{}, o.Drivers)}, nil
		case r.Kind == requires.DryRun:
			return newDryRun(live, r.Name, caller.Namespace, o.Stdin)
		case r.SameImage || r.Once:
			return nil, errors.New("image=same and once=true are about the waiting pod's workload, and there is no pod here; leave them out")
		case r.SameNode && o.Node == "":
			return nil, errors.New("node=same means the waiting pod's node, and there is no pod here; leave it out")
		}
		return manifests.query(r, caller, o), gates.Validate(r)
	})
}
