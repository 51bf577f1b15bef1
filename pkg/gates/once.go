package gates

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/pkg/requires"
)

// Memory is what to store, before the pod is released, of a requirement with once=true that has held.
type Memory struct {
	Owner metav1.OwnerReference
	// Requirement is in its canonical spelling. Image is set with image=same.
	Requirement, Image string
}

// forWorkload answers once=true from the workload's record. Otherwise it leaves the requirement to a part that
// knows what matters of the workload.
func (c *check) forWorkload(ctx context.Context) (Result, error) {
	w, found, err := c.findWorkload(ctx)
	if err != nil || found.State != Ready {
		return found, err
	}
	rest := c.Query
	rest.origin, rest.written = origin{}, ""
	if c.r.SameImage {
		rest.image = w.image
	}
	result := ready()
	if c.r.Once {
		record := v1alpha1.NewRecord(c.origin.namespace, w.owner, v1alpha1.ReadyRecordSpec{Requirement: c.written, Image: rest.image})
		if remembered, err := c.get(ctx, readyRecords.ref(record.Namespace, record.Name), record); err != nil {
			return Result{}, err
		} else if remembered {
			result = ready(record.UID)
			result.Message = "remembered since " + timestamp(record.CreationTimestamp.Time)
			return result, nil
		}
		result.Remember = &Memory{w.owner, c.written, rest.image}
	}
	if rest.r.Kind == requires.Job {
		installed, err := c.installedAt(ctx, w)
		if err != nil {
			return Result{}, err
		}
		rest.installed, rest.byHelm = installed.Unix(), w.release != ""
	}
	c.parts = []Query{rest}
	return result, nil
}
