package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
)

func (l *lab) sets() {
	l.largeManifest()
	l.crowdedNamespace()
}

// largeManifest has wait -f and kubectl get -f go through thousands of objects that all work.
func (l *lab) largeManifest() {
	apps := fixture.Apps{Namespace: l.namespace().Name, Count: scaled(500)}
	file := filepath.Join(l.b.TempDir(), "apps.yaml")
	l.must(apps.Write(file))
	l.must(apps.Define(l.ctx, l.Client))
	_, err := l.Run(l.ctx, "kubectl", "apply", "-f", file)
	l.must(err)
	l.must(apps.ReportWorking(l.ctx, l.Client))
	l.awaitDeploymentController(apps.Namespace)

	var ours, theirs []float64
	var peak float64
	for range 3 {
		l.interleave(func() {
			seconds, memory := l.runMetered("kubectl-ready", "wait", "--timeout=1m", "-f", file)
			ours = append(ours, seconds)
			peak = max(peak, memory)
		}, func() {
			seconds, _ := l.runMetered("kubectl", "get", "-f", file)
			theirs = append(theirs, seconds)
		})
	}
	group := thousands(apps.Objects()) + " objects, half of them custom resources"
	l.AddRatio(group+": time against `kubectl get -f`", ours, theirs, report.Under(0.25))
	l.Add(group+": peak memory", peak, "MiB", report.AtMost(128))
	l.AddSeries(group, "`kubectl ready wait -f`", "s", ours)
	l.AddSeries(group, "`kubectl get -f`", "s", theirs)
}

// runMetered returns the peak memory in MiB that was last seen. The kernel's own account would include this process's.
func (l *lab) runMetered(program string, args ...string) (seconds, peak float64) {
	var output strings.Builder
	cmd := l.Command(l.ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	began := time.Now()
	l.must(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				l.b.Fatalf("%s: %v\n%.4000s", cmd, err, output.String())
			}
			return time.Since(began).Seconds(), peak
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, procMebibytes(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid), "VmHWM"))
		}
	}
}

// awaitDeploymentController returns once every Deployment has a status, and the API server has calmed down.
func (l *lab) awaitDeploymentController(namespace string) {
	unseen := func(d appsv1.Deployment) bool { return d.Status.ObservedGeneration < d.Generation }
	require.Eventually(l.b, func() bool {
		list, err := l.api.AppsV1().Deployments(namespace).List(l.ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(list.Items, unseen)
	}, 2*patience, 2*time.Second, "the Deployments' statuses")
	l.awaitCalm()
}

// crowdedNamespace has the pods of many Jobs wait for their own namespace, which has thousands of Deployments.
func (l *lab) crowdedNamespace() {
	// This Deployment never gets a node, and so holds every waiter. No node could run the others, so they want no pods.
	n := l.namespace(fixture.Deployment(l.unscheduled("database", nil)))
	deployments, jobs := scaled(2000), scaled(200)
	l.must(inParallel(l.ctx, deployments, 16, func(ctx context.Context, i int) error {
		idle := fixture.Deployment(l.Pod(fmt.Sprint("web-", i), nil))
		idle.Spec.Replicas = new(int32(0))
		return n.Create(ctx, idle)
	}))
	l.awaitDeploymentController(n.Name)

	l.must(inParallel(l.ctx, jobs, 16, func(ctx context.Context, i int) error {
		pod := l.unscheduled(fmt.Sprint("job-", i), fixture.Requires("namespace:"+n.Name, scheduling))
		return n.Create(ctx, fixture.Job(pod, corev1.RestartPolicyNever))
	}))
	l.awaitPods(n.Name, jobs, func(s sighting) bool { return s.Annotations[names.Requires] != "" })
	// A verdict that only says that the pod is past a limit does not count.
	namesBlocker := func(s sighting) bool {
		return s.waiting() && strings.Contains(s.Annotations[names.Verdict], "database")
	}
	judged := l.pods.upTo(time.Minute, n.Name, jobs, namesBlocker)
	time.Sleep(7 * time.Second) // the search for deadlocks comes three seconds into a wait

	group := fmt.Sprintf("%d Jobs require their own `namespace:`, beside %s Deployments", jobs, thousands(deployments))
	l.Add(group+": pods with no verdict after a minute", float64(jobs-len(judged)), "", report.AtMost(0))
	l.Add(group+": leader's peak memory", mebibytes(l.leaderUsage().PeakRSS), "MiB", report.Under(100))
}
