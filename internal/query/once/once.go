// Package once serves what depends on the waiting pod's workload and its release: job:, image=same and once=true.
package once

import (
	"context"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Applies reports whether a pod's workload has a bearing on the requirement.
func Applies(r requires.Requirement) bool { return r.Once || namesJobs(r) }

func namesJobs(r requires.Requirement) bool { return r.Kind == requires.Job && !r.IsSet() }

// ForPod returns a part that finds the pod's workload, and asks on its behalf. The plain part knows no workload.
func ForPod(r requires.Requirement, t gates.Target, origin Origin, asker tenancy.Asker, plain part.Part) part.Part {
	hasOptions := r.Once || r.SameImage
	if origin.Owner.isPod() && !hasOptions {
		w := origin.ofPod(r)
		w.owner = Owner{} // no later pod would read a record
		return asker.Guard(t, ForJobs(r, t, w))
	}
	step := func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
		w, found, err := findWorkload(ctx, reader, r, origin)
		switch {
		case err == nil && found.Reason == reasons.OwnerNotFound && !hasOptions:
			return gates.Holds(), []part.Part{plain}
		case err != nil || found.State != gates.Ready:
			return gates.OrExplain(found, err), nil
		case r.SameImage && !w.HasImage():
			return gates.Waits(reasons.ContainerNotFound, "this pod's template has no container %s", r.Container).WithHint("Set container= in the requirement to the name of one of the pod's containers."), nil
		case namesJobs(r):
			return found, []part.Part{asker.Guard(t, ForJobs(r, t, w))}
		}
		return found, []part.Part{remembering(r, w, plain)}
	}
	return part.Part{
		Key: part.KeyOf("workload", r, origin, plain.Key), Step: step,
		Join: func(_ gates.Result, further []gates.Result) gates.Result { return further[0] },
	}
}

// remembering answers from the workload's record, or else leaves the requirement to the plain part.
func remembering(r requires.Requirement, w Workload, plain part.Part) part.Part {
	step := func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
		record := w.newRecord(r)
		stored, err := readRecord(ctx, reader, record)
		if stored == nil && err == nil {
			stored, err = w.recordByUID(ctx, reader, r)
		}
		switch {
		case err != nil:
			return gates.OrExplain(gates.Result{}, err), nil
		case stored == nil:
			own := gates.Holds()
			own.Remember = w.toWrite(record, nil, true)
			return own, []part.Part{plain}
		}
		own := remembered(stored.CreationTimestamp.Time)
		if stored.Name != record.Name {
			stored = nil
		}
		own.Remember = w.toWrite(record, stored, false)
		return own, nil
	}
	return part.Part{
		Key: part.KeyOf("once", r, w.namespace, w.owner, w.terminating, plain.Key), Kind: r.Kind, Step: step,
		Join: func(own gates.Result, further []gates.Result) gates.Result {
			further[0].Remember = own.Remember
			return further[0]
		},
	}
}
