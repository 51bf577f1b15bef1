package deadlock

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/gates/service"
	"ready.io/readygate/pkg/requires"
)

// Needs returns what a requirement of a waiter in this namespace rests on, as far as the cluster shows by now.
// It applies no tenancy rule, so it reads no release of another namespace.
func Needs(ctx context.Context, reader gates.Reader, r requires.Requirement, namespace string) []gates.Need {
	if r.InPod() {
		return hostNeeds(ctx, reader, r, namespace)
	}
	t := kinds.TargetOf(r, namespace, gates.Settings{})
	if r.Resource != "" {
		named, err := gates.Resolve(ctx, reader, r.Resource)
		if err != nil {
			return nil
		}
		t = t.In(named.Resource)
	}
	switch row, known := kinds.Table[r.Kind]; {
	case r.Kind == requires.Helm && t.Object.Namespace != namespace:
		return nil
	case r.IsSet():
		return set.Needs(ctx, reader, t)
	case !known:
		return nil
	case row.Needs != nil:
		return row.Needs(ctx, reader, t)
	}
	return []gates.Need{t.Object.Need(0)}
}

// hostNeeds follows a network check to the Service, or the StatefulSet's pod, that its host names.
func hostNeeds(ctx context.Context, reader gates.Reader, r requires.Requirement, namespace string) []gates.Need {
	name, _ := netcheck.Dialled(r)
	dials := name != ""
	if netcheck.IsLoopback(name) {
		return []gates.Need{gates.Pods.Ref(namespace, "").Need(1)}
	}
	for _, n := range netcheck.InCluster(cmp.Or(name, r.Name), namespace) {
		named := service.Read(ctx, reader, n.Namespace, n.Service)
		switch needs := service.NeedsOf(named, 1); {
		case named == nil:
		case !dials && (named.Spec.ClusterIP != corev1.ClusterIPNone || named.Spec.PublishNotReadyAddresses):
			return needs[:1] // the name does not wait for a pod to be Ready
		case n.Pod != "":
			return append(needs[:1], gates.Pods.Ref(n.Namespace, n.Pod).Need(1))
		default:
			return needs
		}
	}
	return nil
}
