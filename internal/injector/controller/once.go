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

const rememberRetry = 2 * time.Second

// remember stores what once=true asks for, before the pod can be released. A Job is remembered as soon as it is
// complete, since it may be gone by the time the rest holds. What cannot be stored blocks.
func (c *controller) remember(ctx context.Context, e *podEntry, status *engine.Status) (retryAt time.Time) {
	for _, r := range e.needs.spec.Requirements {
		result := status.Results[r.String()]
		if result.Remember == nil || result.State != gates.Ready || !status.Holds && r.Kind != requires.Job {
			continue
		}
		m := result.Remember
		record := v1alpha1.NewRecord(e.pod.Namespace, m.Owner, v1alpha1.ReadyRecordSpec{Requirement: m.Requirement, Image: m.Image})
		if slices.Contains(e.remembered, record.Name) {
			continue
		}
		if err := c.cluster.Remember(ctx, record); err != nil {
			status.Holds, status.Stabilising, retryAt = false, false, time.Now().Add(rememberRetry)
			status.Results[r.String()] = gates.Result{
				State: gates.Waiting, Reason: "NotRemembered", Message: "it holds, but its ReadyRecord cannot be written: " + err.Error(),
				Hint: "Later pods would be stranded without it. See whether a quota or a policy refuses it.",
			}
		} else {
			e.remembered = append(e.remembered, record.Name)
		}
	}
	return retryAt
}
