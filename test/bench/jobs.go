package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

// jobs has a second stage of Jobs wait for a first. Each pod's answer differs, since its own Job might be of the first.
func (r *run) jobs(ctx context.Context) error {
	for _, size := range r.bothSizes(300) {
		bare, bareCPU, err := r.fanIn(ctx, size, false)
		if err != nil {
			return err
		}
		owned, ownedCPU, err := r.fanIn(ctx, size, true)
		if err != nil {
			return err
		}
		group := fmt.Sprint(size, " Jobs")
		r.Add(group+": requests for each change, with bare pods waiting", bare, "", nil)
		r.Add(group+": with Jobs' pods waiting, against that", owned/bare, "×", report.AtMost(2))
		r.Add(group+": injector's CPU time for each change, bare pods", bareCPU, "ms", nil)
		r.Add(group+": the same, Jobs' pods", ownedCPU, "ms", nil)
	}
	return nil
}

// fanIn returns what each change to a Job of the first stage costs.
func (r *run) fanIn(ctx context.Context, size int, owned bool) (requests, cpu float64, err error) {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return 0, 0, err
	}
	err = inParallel(ctx, size, 8, func(ctx context.Context, i int) error {
		first := fixture.Job(r.unscheduled(fmt.Sprint("first-", i), nil), corev1.RestartPolicyNever)
		first.Labels, first.Spec.Suspend = map[string]string{"stage": "1"}, new(true)
		return n.Create(ctx, first)
	})
	err = errors.Join(err, inParallel(ctx, size, 8, func(ctx context.Context, i int) error {
		pod := r.unscheduled(fmt.Sprint("second-", i), fixture.Requires("job:stage=1", scheduling))
		if owned {
			return n.Create(ctx, fixture.Job(pod, corev1.RestartPolicyNever))
		}
		return n.Create(ctx, pod)
	}))
	if err != nil {
		return 0, 0, err
	}
	if _, err := r.pods.awaitCount(ctx, n.Name, size, sighting.waiting); err != nil {
		return 0, 0, err
	}
	// The search for deadlocks comes once, three seconds into a wait.
	before, err := r.leaderAfter(ctx, 7*time.Second)
	if err != nil {
		return 0, 0, err
	}
	const changes = 10
	requests, err = r.during(ctx, accountRequests, func() error {
		for i := range changes {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"progress":"%d"}}}`, i)
			_, err := r.api.BatchV1().Jobs(n.Name).Patch(ctx, fmt.Sprint("first-", i%size), types.MergePatchType, patch, metav1.PatchOptions{})
			if err := errors.Join(err, pause(ctx, time.Second)); err != nil {
				return err
			}
		}
		return nil
	})
	after, usageErr := r.leaderUsage(ctx)
	return requests / changes, milliseconds(after.CPU-before.CPU) / changes, errors.Join(err, usageErr)
}
