package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// crowd is many pods in scheduling mode that wait for one CRD.
type crowd struct {
	namespace string
	size      int
	free      func() error
}

// outcome is how a crowd's release went.
type outcome struct {
	seconds, serverCPU, injectorCPU, requests float64
	stranded, refused                         int
	admissions                                []float64
}

// release compares the injector's release of a crowd with a plain client that makes the same writes.
func (r *run) release(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	plain, err := r.newPlainClient(ctx, n)
	if err != nil {
		return err
	}
	idle, err := r.leaderUsage(ctx)
	if err != nil {
		return err
	}
	var seconds, grown []float64
	var all []outcome
	var largestPlain outcome
	sizes := []struct{ pods, rounds int }{{r.scaled(500), 3}, {r.scaled(5000), 1}}
	for _, size := range sizes {
		var ours, theirs []outcome
		arm := func(gather func() (crowd, error), into *[]outcome) func() error {
			return func() error {
				c, err := gather()
				if err != nil {
					return err
				}
				o, err := r.timeRelease(ctx, c, n.Name)
				*into = append(*into, o)
				return err
			}
		}
		for range size.rounds {
			if err := r.interleave(
				arm(func() (crowd, error) { return r.gather(ctx, n, size.pods) }, &ours),
				arm(func() (crowd, error) { return plain.gather(ctx, size.pods) }, &theirs),
			); err != nil {
				return err
			}
		}
		usage, err := r.leaderUsage(ctx)
		if err != nil {
			return err
		}
		group := thousands(size.pods) + " pods"
		r.AddRatio(group+": rate against the plain client", durations(theirs), durations(ours), report.AtLeast(0.8))
		r.Add(group+": leader's peak memory", mebibytes(usage.PeakRSS), "MiB", report.AtMost(loadedTarget))
		r.AddSeries(group, "readygate", "s", durations(ours))
		r.AddSeries(group, "plain client", "s", durations(theirs))
		seconds, grown = append(seconds, stats.Median(durations(ours))), append(grown, mebibytes(usage.PeakRSS-idle.RSS))
		all, largestPlain = append(all, ours...), theirs[0]
	}

	count := float64(sizes[1].pods) / float64(sizes[0].pods)
	r.Add("Growth of the time, for ten times the pods", seconds[1]/seconds[0], "×", report.AtMost(count))
	r.Add("Growth of the memory above idle", grown[1]/grown[0], "×", report.AtMost(count))
	var sum outcome
	for _, o := range all {
		sum.stranded, sum.refused = sum.stranded+o.stranded, sum.refused+o.refused
		sum.admissions = append(sum.admissions, o.admissions...)
	}
	r.Add("Pods stranded", float64(sum.stranded), "", report.AtMost(0))
	r.Add("Admissions that failed meanwhile", float64(sum.refused), "", report.AtMost(0))
	largest, pods := all[len(all)-1], float64(sizes[1].pods)
	r.Add("CPU time per released pod: injector", 1000*largest.injectorCPU/pods, "ms", nil)
	r.Add("CPU time per released pod: API server", 1000*largest.serverCPU/pods, "ms", nil)
	r.Add("The same, with the plain client", 1000*largestPlain.serverCPU/pods, "ms", nil)
	r.Add("Requests per released pod", largest.requests/pods, "", nil)
	r.Add("The same, with the plain client", largestPlain.requests/pods, "", nil)
	r.AddSeries("Meanwhile", "admission of an annotated pod", "ms", sum.admissions)
	return nil
}

func durations(outcomes []outcome) (seconds []float64) {
	for _, o := range outcomes {
		seconds = append(seconds, o.seconds)
	}
	return seconds
}

// gather returns a crowd that the injector holds.
func (r *run) gather(ctx context.Context, n *fixture.Namespace, size int) (crowd, error) {
	requirement, mend, err := lateCRD(ctx, n, r.newName())
	if err != nil {
		return crowd{}, err
	}
	if err := r.createPods(ctx, n.Name, size, func(i int) *corev1.Pod {
		return r.unscheduled(fmt.Sprint("pod-", i), fixture.Requires(requirement, scheduling))
	}); err != nil {
		return crowd{}, err
	}
	_, err = r.pods.awaitCount(ctx, n.Name, size, sighting.waiting)
	return crowd{n.Name, size, mend}, err
}

// timeRelease frees a crowd while annotated pods are admitted in another namespace, and then removes it.
func (r *run) timeRelease(ctx context.Context, c crowd, admitIn string) (o outcome, err error) {
	// Events about the waiting are still being written.
	if err := pause(ctx, time.Second+time.Duration(c.size)*500*time.Microsecond); err != nil {
		return o, err
	}
	before, err := r.leaderUsage(ctx)
	if err != nil {
		return o, err
	}
	requestsBefore, err := r.read(ctx, accountRequests)
	if err != nil {
		return o, err
	}
	o.serverCPU, err = r.during(ctx, apiServerCPU, func() error {
		admitting, stop := context.WithCancel(ctx)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			o.admissions, o.refused = r.keepAdmitting(admitting, admitIn)
		}()
		defer func() { stop(); <-stopped }()

		began := time.Now()
		if err := c.free(); err != nil {
			return err
		}
		released, err := r.pods.awaitCount(ctx, c.namespace, c.size, sighting.released)
		if err != nil && (len(released) == 0 || !errors.Is(err, context.DeadlineExceeded)) {
			return err
		}
		last := slices.MaxFunc(released, func(a, b sighting) int { return a.releasedAt.Compare(b.releasedAt) })
		o.seconds, o.stranded = last.releasedAt.Sub(began).Seconds(), c.size-len(released)
		return nil
	})
	if err != nil {
		return o, err
	}
	after, usageErr := r.leaderUsage(ctx)
	requests, countErr := r.read(ctx, accountRequests)
	o.injectorCPU, o.requests = (after.CPU - before.CPU).Seconds(), requests-requestsBefore
	return o, errors.Join(usageErr, countErr, r.removePods(ctx, c.namespace))
}

func (r *run) keepAdmitting(ctx context.Context, namespace string) (times []float64, refused int) {
	pod := r.unscheduled("newcomer", fixture.Requires("configmap:x", initMode))
	for ctx.Err() == nil {
		took, err := r.timeCreation(context.WithoutCancel(ctx), namespace, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if times = append(times, took); err != nil {
			refused++
		}
		_ = pause(ctx, 200*time.Millisecond)
	}
	return times, refused
}
