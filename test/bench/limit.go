package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

func overLimit(s sighting) bool {
	return strings.Contains(s.Annotations[names.Verdict], "TooManyRequirements")
}

// limit asks for more than the default memory allows: every requirement is distinct, and of the costliest common kind.
func (r *run) limit(ctx context.Context) error {
	greedy, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	modest, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	const each = 8
	size := r.scaled(2000)
	if err := r.createPods(ctx, greedy.Name, size, func(i int) *corev1.Pod {
		var requirements []string
		for j := range each {
			requirements = append(requirements, fmt.Sprintf("rbac:default can=get:pods name=pod-%d-%d", i, j))
		}
		return r.unscheduled(fmt.Sprint("pod-", i), fixture.Requires(strings.Join(requirements, "\n"), scheduling))
	}); err != nil {
		return err
	}
	held, err := r.pods.awaitCount(ctx, greedy.Name, size, sighting.waiting)
	if err != nil {
		return err
	}
	checked := slices.DeleteFunc(held, overLimit)
	r.Add(fmt.Sprintf("Of %s pods with %d requirements each, told that they are past the limit", thousands(size), each), float64(size-len(checked)), "", nil)
	var times []float64
	for range r.scaled(20) {
		if err := r.timeVerdict(ctx, modest, lateKey, &times); err != nil {
			return err
		}
	}
	r.Add("Another namespace's verdict meanwhile: median", stats.Median(times), "ms", nil)

	if err := inParallel(ctx, min(len(checked), size-len(checked)), 16, func(ctx context.Context, i int) error {
		return r.api.CoreV1().Pods(greedy.Name).Delete(ctx, checked[i].Name, metav1.DeleteOptions{})
	}); err != nil {
		return err
	}
	left, _ := r.pods.awaitCount(ctx, greedy.Name, 0, overLimit)
	r.Add("Still unchecked after as many others have gone", float64(len(left)), "", report.AtMost(0))
	usage, err := r.leaderUsage(ctx)
	r.Add("Leader's peak memory", mebibytes(usage.PeakRSS), "MiB", report.Under(256))
	return err
}
