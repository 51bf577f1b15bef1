package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// Resident memory of the leader, in MiB.
const (
	idleTarget   = 40
	loadedTarget = 120
	// slack is what "not growing" allows. It is about one cycle of Go's garbage collector at this size.
	slack = 5
)

const largeConfigMap = 64 << 10

// memory follows a fresh leader's resident memory through things that must not raise it.
func (r *run) memory(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	idle, err := r.leaderAfter(ctx, 10*time.Second)
	if err != nil {
		return err
	}
	standby, err := r.Cluster.Usage(ctx, r.standby, "injector")
	if err != nil {
		return err
	}
	r.Add("Idle: leader", mebibytes(idle.RSS), "MiB", report.AtMost(idleTarget))
	r.Add("Of that, heap and stacks", mebibytes(idle.Anonymous), "MiB", nil)
	r.Add("Idle: standby", mebibytes(standby.RSS), "MiB", report.AtMost(idleTarget))
	if err := r.amongUnrelated(ctx, n); err != nil {
		return err
	}
	return r.afterRounds(ctx)
}

func (r *run) leaderAfter(ctx context.Context, rest time.Duration) (cluster.Usage, error) {
	if err := pause(ctx, rest); err != nil {
		return cluster.Usage{}, err
	}
	return r.leaderUsage(ctx)
}

func (r *run) amongUnrelated(ctx context.Context, n *fixture.Namespace) error {
	// The same wait in an empty namespace comes first, so that the code it runs is already resident.
	empty, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	if _, err := r.hold(ctx, empty, "alone", "configmap:x"); err != nil {
		return err
	}
	alone, err := r.leaderAfter(ctx, 3*time.Second)
	if err != nil {
		return err
	}

	// Half are there when the watch begins, and half pass through it.
	count, data := r.scaled(5000), map[string]string{"data": strings.Repeat("x", largeConfigMap)}
	fill := func(from, to int) error {
		return inParallel(ctx, to-from, 8, func(ctx context.Context, i int) error {
			large := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", from+i)}, Data: data}
			_, err := r.api.CoreV1().ConfigMaps(n.Name).Create(ctx, large, metav1.CreateOptions{})
			return err
		})
	}
	if err := fill(0, count/2); err != nil {
		return err
	}
	pod, err := r.hold(ctx, n, "among", "configmap:x")
	if err != nil {
		return err
	}
	if err := fill(count/2, count); err != nil {
		return err
	}
	amongMaps, err := r.leaderAfter(ctx, time.Second)
	if err != nil {
		return err
	}
	if err := r.createPods(ctx, n.Name, count, func(i int) *corev1.Pod { return r.unscheduled(fmt.Sprint("other-", i), nil) }); err != nil {
		return err
	}
	amongPods, err := r.leaderAfter(ctx, time.Second)
	if err != nil {
		return err
	}
	r.Add("One pod waits for `configmap:x`", mebibytes(alone.RSS), "MiB", nil)
	r.Add(fmt.Sprintf("Added by %s ConfigMaps of %d KiB beside it", thousands(count), largeConfigMap>>10), mebibytes(amongMaps.RSS-alone.RSS), "MiB", report.AtMost(slack))
	r.Add(fmt.Sprintf("Added by %s unrelated pods", thousands(count)), mebibytes(amongPods.RSS-amongMaps.RSS), "MiB", report.AtMost(slack))

	if err := n.Create(ctx, fixture.ConfigMap("x")); err != nil {
		return err
	}
	if _, err := r.pods.await(ctx, pod, sighting.released); err != nil {
		return err
	}
	return r.removePods(ctx, empty.Name)
}

func (r *run) afterRounds(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	const rounds = 10
	size := r.scaled(500)
	rest := r.window(20 * time.Second)
	var afterFirst cluster.Usage
	for round := range rounds {
		c, err := r.gather(ctx, n, size)
		if err == nil {
			err = c.free()
		}
		if err == nil {
			_, err = r.pods.awaitCount(ctx, n.Name, size, sighting.released)
		}
		if err == nil {
			err = r.removePods(ctx, n.Name)
		}
		if err == nil && round == 0 {
			afterFirst, err = r.leaderAfter(ctx, rest)
		}
		if err != nil {
			return err
		}
	}
	rested, err := r.leaderAfter(ctx, rest)
	if err != nil {
		return err
	}
	r.Add(fmt.Sprintf("Peak in %d rounds of holding and releasing %d pods", rounds, size), mebibytes(rested.PeakRSS), "MiB", nil)
	r.Add(fmt.Sprintf("%.0f s after the last round", rest.Seconds()), mebibytes(rested.RSS), "MiB", report.AtMost(idleTarget))
	r.Add("Of that, heap and stacks", mebibytes(rested.Anonymous), "MiB", nil)
	r.Add("Added since the rest after the first round", mebibytes(rested.RSS-afterFirst.RSS), "MiB", report.AtMost(slack))
	return nil
}
