package service

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

// reasonNoLocalEndpoint: the Service leads each node only to its own endpoints, and the waiter's node has no ready one.
const reasonNoLocalEndpoint = "NoLocalEndpoint"

// isNodeLocal is false for a headless Service, whose clients do not go through the proxy.
func isNodeLocal(service *corev1.Service) bool {
	return ptr.Deref(service.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal && service.Spec.ClusterIP != corev1.ClusterIPNone
}

// nodeLocal says from which nodes a Service with internalTrafficPolicy: Local can be reached.
func (e *Serving) nodeLocal(ctx context.Context, t gates.Target) (*gates.NodeLocal, error) {
	delay, err := e.delay(ctx)
	if err != nil {
		return nil, err
	}
	local := &gates.NodeLocal{}
	for _, b := range e.readyFor(ctx, delay, countServing(e.backends)) {
		local.Nodes = append(local.Nodes, b.node)
	}
	slices.Sort(local.Nodes)
	local.Nodes = slices.Compact(local.Nodes)

	r, needs := refOf(e.service), NeedsOf(e.service, 1)
	local.Elsewhere = gates.Waits(reasonNoLocalEndpoint, "%s has internalTrafficPolicy: Local, and this pod's node has no route to a ready endpoint yet", r).
		WithHint("One of its pods must be Ready on that node. See where they run: %s", gates.Kubectl(r.Namespace, "get", "pods", "--output=wide")).
		Needing(needs...).Blocker

	// A waiter that has no node may get any. min= says how many endpoints are enough for it.
	lacking := slices.ContainsFunc(e.backends, func(b backend) bool { return !b.terminating && !local.Includes(b.node) })
	if lacking && t.Min == 0 {
		local.Unplaced = &gates.Blocker{
			Reason: reasonNoLocalEndpoint, Needs: needs,
			Message: r.String() + " has internalTrafficPolicy: Local, and some of the nodes that run its pods have no route to a ready one yet",
			Hint:    "See why they are not Ready: " + r.Describe() + "  To accept fewer, add min=. A pod in init mode waits only for its own node.",
		}
	}
	return local, nil
}
