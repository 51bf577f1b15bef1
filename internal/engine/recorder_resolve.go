package engine

import (
	"context"
	"fmt"

	"ready.io/readygate/pkg/gates"
)

var _ gates.MultiResolver = (*recorder)(nil)

// ResolveAll is recorded as Resolve is, so that a poll notices when another group begins to serve the name.
func (r *recorder) ResolveAll(ctx context.Context, name string) ([]gates.Resource, error) {
	cluster, ok := r.entry.engine.cluster.(gates.MultiResolver)
	if !ok {
		resource, err := r.Resolve(ctx, name)
		return []gates.Resource{resource}, err
	}
	all, err := record(ctx, r, discoveryRequests,
		func(ctx context.Context) ([]gates.Resource, error) { return cluster.ResolveAll(ctx, name) },
		func(found []gates.Resource) outcome { return outcome{passed, fmt.Sprint(found)} })
	if err != nil {
		r.mayDependOn(scope{resource: crds})
	}
	return all, err
}
