package failedcreate

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
)

// object holds the counts of all four kinds.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas    int32  `json:"replicas"`
		Parallelism int32  `json:"parallelism"`
		Completions *int32 `json:"completions"`
		Suspend     bool   `json:"suspend"`
		Template    struct {
			metav1.ObjectMeta `json:"metadata"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Replicas   int32            `json:"replicas"`
		Desired    int32            `json:"desiredNumberScheduled"`
		Updated    int32            `json:"updatedNumberScheduled"`
		Active     int32            `json:"active"`
		Succeeded  int32            `json:"succeeded"`
		Conditions gates.Conditions `json:"conditions"`
	} `json:"status"`
}

// Lasts reports whether the workload still lacks pods. After another's webhook has failed, only a workload with
// requirements counts: the rest are not readygate's concern.
func (f Failure) Lasts(ctx context.Context, reader gates.Reader) (bool, error) {
	var o object
	if found, err := gates.Get(ctx, reader, f.Workload.Ref, &o); !found {
		return false, err
	}
	ours := f.Cause.Ours || metav1.HasAnnotation(o.Spec.Template.ObjectMeta, names.Requires)
	return ours && o.UID == f.Workload.UID && o.DeletionTimestamp == nil && o.lacksPods(f.Workload.Resource), nil
}

func (o *object) lacksPods(resource gates.Resource) bool {
	switch resource {
	case gates.DaemonSets:
		return o.Status.Updated < o.Status.Desired // with maxSurge, the old pod stays until the new one is there
	case gates.Jobs:
		ended := o.Status.Conditions.Find("Complete").IsTrue() || o.Status.Conditions.Find("Failed").IsTrue()
		left := ptr.Deref(o.Spec.Completions, o.Spec.Parallelism) - o.Status.Succeeded
		return !ended && !o.Spec.Suspend && o.Status.Active < min(o.Spec.Parallelism, left)
	}
	return o.Status.Replicas < o.Spec.Replicas
}
