// Package once serves once=true and image=same, which are about the waiting pod's workload and its release.
package once

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// ForWorkload returns a part that answers once=true from the workload's record. Otherwise it leaves the requirement
// to the plain part or, for a Job, to one that knows the workload's release.
func ForWorkload(r requires.Requirement, t gates.Target, origin Origin, asker tenancy.Asker, plain part.Part) part.Part {
	step := func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part, error) {
		w, found, err := findWorkload(ctx, reader, r, origin)
		if err != nil || found.State != gates.Ready {
			return found, nil, err
		}
		own := gates.Holds()
		if r.Once {
			own.Remember = v1alpha1.NewRecord(origin.Namespace, w.owner, v1alpha1.ReadyRecordSpec{Requirement: r.String(), Image: w.image})
			var stored metav1.PartialObjectMetadata
			if remembered, err := gates.Get(ctx, reader, gates.ReadyRecords.Ref(origin.Namespace, own.Remember.Name), &stored); err != nil || remembered {
				own = gates.Holds(stored.UID)
				own.Message = "remembered since " + gates.Timestamp(stored.CreationTimestamp.Time)
				return own, nil, err
			}
		}
		if r.Kind != requires.Job || r.IsSet() {
			return own, []part.Part{plain}, nil
		}
		installed, err := installedAt(ctx, reader, origin.Namespace, w)
		if err != nil {
			return gates.Result{}, nil, err
		}
		job := releaseJob{Target: t, countsDeleted: r.Once, image: w.image, installed: installed.Unix(), byHelm: w.release != ""}
		return own, []part.Part{asker.Guard(t, job.part())}, nil
	}
	return part.Part{
		Key: part.KeyOf("once", r, origin, plain.Key), Kind: r.Kind,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			own, further, err := step(ctx, reader)
			return gates.OrExplain(own, err), further
		},
		Join: func(own gates.Result, further []gates.Result) gates.Result {
			further[0].Remember = own.Remember
			return further[0]
		},
	}
}

// Recorded reports whether some workload has a record that a Job completed.
func Recorded(ctx context.Context, reader gates.Reader, job gates.Ref) (recorded bool) {
	_ = gates.List(ctx, reader, gates.ReadyRecords.Ref(job.Namespace, "").Objects(), func(record *v1alpha1.ReadyRecord) {
		held, _ := requires.Parse(record.Spec.Requirement)
		recorded = recorded || slices.ContainsFunc(held, func(r requires.Requirement) bool {
			return r.Kind == requires.Job && r.Name == job.Name && (r.Namespace == "" || r.Namespace == job.Namespace) && r.OnFailure != "start"
		})
	})
	return recorded
}
