package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// recordWrites is what has become of the ReadyRecords that one pod needs.
type recordWrites struct {
	written []string
	backoff plan.Backoff
	lastErr error
}

// remember writes the ReadyRecords that job: and once=true ask for, before the pod can be released. A Job's is written as soon
// as the Job is complete, since it may be gone by the time the rest holds. A record that later pods need blocks
// if it cannot be written.
func (c *controller) remember(ctx context.Context, e *podEntry, status *engine.Status) (retryAt time.Time) {
	stable := status.Holds && (e.wanted.StableFor == 0 || !stableForComesLater(e.pod))
	for _, r := range e.wanted.Requirements {
		result := status.Results[r.String()]
		if result.Remember == nil || result.State != gates.Ready || !stable && r.Kind != requires.Job {
			continue
		}
		if err := c.writeRecord(ctx, &e.records, result.Remember); err != nil && result.Remember.Needed {
			status.Holds, status.Stabilising, retryAt = false, false, e.records.backoff.RetryAt
			status.Results[r.String()] = gates.Waits(reasons.NotRemembered, "it holds, but its ReadyRecord cannot be written: %s", err).
				WithHint("readygate needs that record to start later pods once the Job is gone. See whether a quota or an admission policy refuses it.")
		}
	}
	return retryAt
}

func (c *controller) writeRecord(ctx context.Context, w *recordWrites, memory *gates.Memory) error {
	key := fmt.Sprint(memory.Record.Name, memory.Record.Spec)
	if slices.Contains(w.written, key) {
		return nil
	}
	if time.Now().Before(w.backoff.RetryAt) {
		return w.lastErr
	}
	w.lastErr = c.cluster.Remember(ctx, memory)
	if w.lastErr != nil {
		w.backoff.Failed(false, time.Now())
		return w.lastErr
	}
	w.written = append(w.written, key)
	return nil
}
