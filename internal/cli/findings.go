package cli

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

const (
	logReaders = 8
	// logsTimeout is for all of them together. A pod whose log was not read in time is shown without it.
	logsTimeout = 3 * time.Second
)

// withFindings reads the gate's log where the controller has not said why a check blocks. It may be down, and it does
// not follow a pod whose gate runs again after a reboot.
func (c connection) withFindings(ctx context.Context, pods []*corev1.Pod) []*podstate.Pod {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	var readers errgroup.Group
	readers.SetLimit(logReaders)
	states := make([]*podstate.Pod, len(pods))
	for i, pod := range pods {
		p := podstate.Of(pod)
		states[i] = p
		v := p.State(time.Now()).Verdict
		if !p.Waiting() || p.GateOrZero().RunningSince.IsZero() || v.State != verdict.Ready || !slices.ContainsFunc(v.Items, lacksFinding) {
			continue
		}
		readers.Go(func() error {
			found, _ := c.pods.Findings(ctx, p) // the user may not be allowed to read logs
			p.Verdict = v
			p.Verdict.Items = verdict.WithFindings(v.Items, found)
			return nil
		})
	}
	_ = readers.Wait() // none fails
	return states
}

func lacksFinding(item verdict.Item) bool {
	_, found := item.Finding()
	return item.Reason == verdict.ReasonInPodCheck && !found
}
