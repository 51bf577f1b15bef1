package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// requests counts what the injector asks of the API server while nothing changes.
func (r *run) requests(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	rate := func(name string, target *report.Target) (float64, error) {
		// The last Events, and the quick first polls, are not waiting.
		if err := pause(ctx, 4*time.Second); err != nil {
			return 0, err
		}
		perSecond, err := r.requestRate(ctx, r.window(12*time.Second))
		r.Add(name, perSecond, "a second", target)
		return perSecond, err
	}
	if _, err := rate("No pod waits", nil); err != nil {
		return err
	}

	// A watched requirement costs no request at all, so the shared one is polled.
	shared := fixture.Requires("rbac:default can=get:pods", initMode)
	sizes, created := []int{1, r.scaled(500), r.scaled(5000)}, 0
	var rates []float64
	for _, size := range sizes {
		if err := r.createPods(ctx, n.Name, size-created, func(i int) *corev1.Pod {
			return r.unscheduled(fmt.Sprint("pod-", created+i), shared)
		}); err != nil {
			return err
		}
		created = size
		if _, err := r.pods.awaitCount(ctx, n.Name, size, sighting.waiting); err != nil {
			return err
		}
		perSecond, err := rate("One polled requirement, waiting pods: "+thousands(size), nil)
		if err != nil {
			return err
		}
		rates = append(rates, perSecond)
	}
	// One request more or less in the window is 2%.
	r.Add(thousands(created)+" pods against one", rates[2]/rates[0], "×", report.AtMost(1.05))
	usage, err := r.leaderUsage(ctx)
	if err != nil {
		return err
	}
	r.Add("Leader's peak memory, with those pods waiting in `init` mode", mebibytes(usage.PeakRSS), "MiB", report.AtMost(loadedTarget))
	if err := r.removePods(ctx, n.Name); err != nil {
		return err
	}

	distinct, err := r.deniedPermissions(ctx, n, r.scaled(500))
	if err != nil {
		return err
	}
	if err := r.holdEach(ctx, n, distinct); err != nil {
		return err
	}
	_, err = rate(fmt.Sprintf("%d distinct polled requirements", len(distinct)), report.Under(20))
	return err
}
