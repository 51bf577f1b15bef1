package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// Only the gate knows why a network check blocks, and it has no token to say so with. So we read its log,
// but each read costs the API server and a kubelet a request. Logs are read one at a time, and less and less often.
const (
	minLogGap  = 2 * time.Second
	maxLogGap  = time.Minute
	logRest    = 200 * time.Millisecond
	logTimeout = 3 * time.Second
)

// copyFindings puts what the gates of waiting pods have logged into their verdicts, until ctx ends.
func (c *controller) copyFindings(ctx context.Context) {
	readAt := map[types.UID]time.Time{}
	for sleep(ctx, time.Second) {
		before := readAt
		readAt = map[types.UID]time.Time{}
		for p := range cached[*podstate.Pod](c.pending) {
			readAt[p.UID] = before[p.UID]
			if !logIsDue(p, before[p.UID], time.Now()) {
				continue
			}
			err := c.copyFindingsOf(ctx, p)
			if !apierrors.IsConflict(err) {
				readAt[p.UID] = time.Now()
			}
			if err != nil && ctx.Err() == nil {
				c.Log.V(1).Info("Cannot say why a network check blocks", "pod", p.Key(), "error", err.Error())
			}
			sleep(ctx, logRest)
		}
	}
}

// logIsDue doubles the gap between reads.
func logIsDue(p *podstate.Pod, readAt, now time.Time) bool {
	if p.Gate == nil || p.Gate.RunningSince.IsZero() || len(p.Gate.Args.Checks) == 0 || !p.Waiting() || p.Verdict.State != verdict.Ready {
		return false
	}
	if readAt.IsZero() {
		return now.Sub(p.Gate.RunningSince) >= minLogGap
	}
	return now.Sub(readAt) >= min(max(readAt.Sub(p.Gate.RunningSince), minLogGap), maxLogGap)
}

func (c *controller) copyFindingsOf(ctx context.Context, p *podstate.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	found, err := c.pods.Findings(ctx, p)
	if err != nil {
		return err
	}
	// The pod may have changed while its log was read.
	object, _, _ := c.pending.GetByKey(p.Key())
	if latest, ok := object.(*podstate.Pod); ok && latest.UID == p.UID {
		p = latest
	}
	s := podstate.State{Condition: p.Condition, Verdict: p.Verdict}
	s.Verdict.Items = verdict.WithFindings(s.Verdict.Items, found)
	if s.Verdict.String() != p.Verdict.String() {
		_, err = c.pods.Patch(ctx, p, p.SetState(s, time.Now())) // the reconcile that follows updates the condition
	}
	return err
}
