package doctor

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/failedcreate"
	"ready.io/readygate/internal/sanitize"
)

// Workloads names those that lack pods because readygate refused them, and says nothing if it can see none.
// Refused all namespaces, it looks at the caller's.
func (d Doctor) Workloads(ctx context.Context) []Check {
	const name = "workloads"
	refused, err := d.refusedWorkloads(ctx, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		refused, err = d.refusedWorkloads(ctx, d.Namespace)
	}
	switch {
	case apierrors.IsForbidden(err), err == nil && len(refused) == 0:
		return nil
	case err != nil:
		return []Check{lookFailed(name, err)}
	}
	return []Check{{name, Warning, "the pods of " + sanitize.Count(len(refused), "workload") + " were refused: " + sanitize.FirstFew(refused, ", "),
		"Their FailedCreate Events say why. The injector has their controllers try again as soon as the pods would be admitted."}}
}

func (d Doctor) refusedWorkloads(ctx context.Context, namespace string) (refused []string, _ error) {
	latest := map[types.UID]failedcreate.Failure{}
	err := d.Cluster.EachEvent(ctx, namespace, failedcreate.Selector, func(event *corev1.Event) {
		if failure, ok := failedcreate.Of(event); ok && !failure.At.Before(latest[failure.Workload.UID].At) {
			latest[failure.Workload.UID] = failure
		}
	})
	if err != nil || len(latest) == 0 {
		return nil, err
	}
	// A workload that has had a pod since may lack others for its own reasons, as a StatefulSet does while it starts.
	created := map[types.UID]time.Time{}
	err = d.Cluster.EachEvent(ctx, namespace, "reason=SuccessfulCreate", func(event *corev1.Event) {
		if uid := event.InvolvedObject.UID; event.LastTimestamp.After(created[uid]) {
			created[uid] = event.LastTimestamp.Time
		}
	})
	if err != nil {
		return nil, err
	}
	for uid, failure := range latest {
		if !failure.Cause.Ours || created[uid].After(failure.At) {
			continue
		}
		lasts, err := failure.Lasts(ctx, d.Cluster)
		if err != nil {
			return nil, err
		}
		if lasts {
			refused = append(refused, failure.Workload.String())
		}
	}
	slices.Sort(refused)
	return refused, nil
}
