package cli

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/deadlock"
)

// loop is a group of pods none of which can start before another of them has.
type loop struct {
	Pods          []string `json:"pods"` // as NAMESPACE/NAME
	Description   string   `json:"description"`
	EndsOnTimeout bool     `json:"endsOnTimeout"`
}

// deadlocks returns the loops that the given pods are part of, and the first error in looking for them.
func (c connection) deadlocks(ctx context.Context, held []*corev1.Pod) ([]loop, error) {
	cluster, err := cluster.New(c.cfg, nil)
	if err != nil {
		return nil, err
	}
	var seeds []deadlock.Node
	shown := map[string]bool{}
	for _, pod := range held {
		seeds, shown[pod.Namespace+"/"+pod.Name] = append(seeds, deadlock.FromPod(pod)), true
	}
	cycles, unread := deadlock.Live(ctx, cluster, seeds, func(string) bool { return true })
	loops := []loop{}
	for _, cycle := range cycles {
		if slices.ContainsFunc(cycle.Pods, func(pod string) bool { return shown[pod] }) {
			loops = append(loops, loop{cycle.Pods, cycle.String(), cycle.EndsOnTimeout})
		}
	}
	return loops, unread
}
