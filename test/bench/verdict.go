package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// Milliseconds from a dependency's change to the verdict, at the 99th percentile.
const (
	watchedTarget = 50
	polledTarget  = 500
)

// verdict times the controller alone: from just before a dependency's write until a watch shows the verdict.
func (r *run) verdict(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	plain, err := r.newPlainClient(ctx, n)
	if err != nil {
		return err
	}
	kinds := []struct {
		name    string
		measure func(context.Context, *fixture.Namespace, dependency, *[]float64) error
		setUp   dependency
		target  *report.Target
	}{
		{"`configmap:` (watched)", r.timeVerdict, lateKey, report.AtMost(watchedTarget)},
		{"`rbac:` (watched)", r.timeVerdict, lateBinding, report.AtMost(watchedTarget)},
		{"The floor of `rbac:`", plain.timeWrites, lateBinding, nil},
		{"`crd:` (watched)", r.timeVerdict, lateCRD, report.AtMost(watchedTarget)},
		{"The floor of `crd:`", plain.timeWrites, establishedCRD, nil},
		{"`rbac: can=` (polled)", r.timeVerdict, latePermission, report.AtMost(polledTarget)},
	}
	times := make([][]float64, len(kinds))
	var arms []func() error
	for i, kind := range kinds {
		arms = append(arms, func() error { return kind.measure(ctx, n, kind.setUp, &times[i]) })
	}
	for range r.scaled(200) {
		if err := r.interleave(arms...); err != nil {
			return err
		}
	}
	add := func(name string, samples []float64, target *report.Target) {
		r.Add(name+": p99", stats.P99(samples), "ms", target)
		r.AddSeries("Change to verdict", name, "ms", samples)
	}
	for i, kind := range kinds {
		add(kind.name, times[i], kind.target)
	}

	var handshakes []float64
	for left := r.scaled(100); left > 0; left -= handshakesAtOnce {
		if err := r.timeHandshakes(ctx, min(left, handshakesAtOnce), &handshakes); err != nil {
			return err
		}
	}
	add("`webhook:` (polled)", handshakes, report.AtMost(polledTarget))
	return nil
}

func (r *run) timeVerdict(ctx context.Context, n *fixture.Namespace, setUp dependency, times *[]float64) error {
	name := r.newName()
	requirement, mend, err := setUp(ctx, n, name)
	if err != nil {
		return err
	}
	pod, err := r.hold(ctx, n, name, requirement)
	if err != nil {
		return err
	}
	return r.timeChange(ctx, n, pod, mend, times)
}

// timeWrites is the floor: the dependency's write and then the verdict's, with nothing checked in between.
func (p *plainClient) timeWrites(ctx context.Context, n *fixture.Namespace, setUp dependency, times *[]float64) error {
	name := p.newName()
	_, mend, err := setUp(ctx, n, name)
	if err != nil {
		return err
	}
	pod, err := p.holdCopy(ctx, name)
	if err != nil {
		return err
	}
	return p.timeChange(ctx, n, pod, func() error {
		if err := mend(); err != nil {
			return err
		}
		return p.releaseCopy(ctx, pod)
	}, times)
}

// timeChange notes one time, and leaves the cluster as it was for the next.
func (r *run) timeChange(ctx context.Context, n *fixture.Namespace, pod *corev1.Pod, change func() error, times *[]float64) error {
	if err := pause(ctx, 20*time.Millisecond+r.random.upTo(30*time.Millisecond)); err != nil {
		return err
	}
	changed := time.Now()
	if err := change(); err != nil {
		return err
	}
	if err := r.noteVerdict(ctx, pod, changed, times); err != nil {
		return err
	}
	return errors.Join(
		r.removePods(ctx, pod.Namespace),
		r.api.RbacV1().RoleBindings(n.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
		r.removeClusterWide(ctx, n, crds))
}

// hold returns once the controller has said that a new pod waits.
func (r *run) hold(ctx context.Context, n *fixture.Namespace, name, requirement string) (*corev1.Pod, error) {
	pod := r.unscheduled(name, fixture.Requires(requirement, scheduling))
	if err := n.Create(ctx, pod); err != nil {
		return nil, err
	}
	_, err := r.pods.await(ctx, pod, sighting.waiting)
	return pod, err
}

func (r *run) noteVerdict(ctx context.Context, pod *corev1.Pod, changed time.Time, times *[]float64) error {
	seen, err := r.pods.await(ctx, pod, sighting.released)
	if err != nil {
		return err
	}
	if seen.verdictAt.Before(changed) {
		return fmt.Errorf("pod %s did not wait", pod.Name)
	}
	*times = append(*times, milliseconds(seen.verdictAt.Sub(changed)))
	return nil
}
