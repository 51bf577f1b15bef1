package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

func bind(cfg *rest.Config, list []requires.Requirement, o Options) ([]engine.Query, error) {
	caller := gates.Waiter{Namespace: cmp.Or(o.Namespace, metav1.NamespaceDefault)}
	// The API server judges the caller's own credentials, so no rule of ours has to.
	policy := gates.Policy{AllowCrossNamespace: true, AllowSecrets: true, RouteDelay: o.RouteDelay}

	queries := make([]engine.Query, len(list))
	for i, r := range list {
		var err error
		switch {
		case r.InPod():
			queries[i] = localQuery{r}
		case r.Kind == requires.DryRun:
			queries[i], err = newDryRun(cfg, r.Name, caller.Namespace, o.Stdin)
		case r.SameNode:
			err = errors.New("node=same means the waiting pod's node, and there is no pod here; leave it out")
		default:
			queries[i], err = gates.Bind(r, caller, policy), gates.Validate(r)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Redacted(), err)
		}
	}
	return queries, nil
}

// localQuery is a tcp, dns or http check, made from the caller's machine.
type localQuery struct{ requirement requires.Requirement }

func (q localQuery) Key() string { return "local " + q.requirement.String() }

func (q localQuery) Check(ctx context.Context, _ gates.Cluster) gates.Result {
	item := netcheck.Check(ctx, q.requirement)
	return gates.Result{State: gates.State(item.State), Reason: item.Reason, Message: item.Message, Hint: item.Hint, Transient: true}
}
