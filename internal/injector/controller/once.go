package controller

import (
	"context"
	"slices"
	"time"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// memory is what a pod's entry knows of its records.
type memory struct {
	written []string
	// A write that has failed is not repeated before tried.retryAt.
	tried   history
	failure error
}

// remember stores what once=true asks for, before the pod can be released. A Job is remembered as soon as it is
// complete, since it may be gone by the time the rest holds. What cannot be stored blocks.
func (c *controller) remember(ctx context.Context, e *podEntry, status *engine.Status) (retryAt time.Time) {
	proved := status.Holds && (e.needs.spec.StableFor == 0 || !stableForComesLater(e.pod))
	for _, r := range e.needs.spec.Requirements {
		result := status.Results[r.String()]
		if result.Remember == nil || result.State != gates.Ready || !proved && r.Kind != requires.Job {
			continue
		}
		m := result.Remember
		record := v1alpha1.NewRecord(e.pod.Namespace, m.Owner, v1alpha1.ReadyRecordSpec{Requirement: m.Requirement, Image: m.Image})
		if err := c.writeRecord(ctx, &e.memory, record); err != nil {
			status.Holds, status.Stabilising, retryAt = false, false, e.memory.tried.retryAt
			status.Results[r.String()] = gates.Result{
				State: gates.Waiting, Reason: "NotRemembered", Message: "it holds, but its ReadyRecord cannot be written: " + err.Error(),
				Hint: "Later pods would be stranded without it. See whether a quota or a policy refuses it.",
			}
		}
	}
	return retryAt
}

func (c *controller) writeRecord(ctx context.Context, m *memory, record *v1alpha1.ReadyRecord) error {
	if slices.Contains(m.written, record.Name) {
		return nil
	}
	if time.Now().Before(m.tried.retryAt) {
		return m.failure
	}
	if m.failure = c.cluster.Remember(ctx, record); m.failure != nil {
		m.tried, _ = m.tried.afterFailure(false, time.Now())
		return m.failure
	}
	m.written = append(m.written, record.Name)
	return nil
}
