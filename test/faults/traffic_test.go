//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

// What the pods of a fault test wait for.
const (
	// during comes at the fault's worst moment.
	during = "configmap:during"
	// after comes once readygate has recovered.
	after = "configmap:after"
	// swapped holds only after the fault too: "before" goes just ahead of "during" coming.
	// A controller that trusted what it saw before the fault would find both.
	swapped = "configmap:before, configmap:during"
)

const (
	dryRunEvery = 50 * time.Millisecond
	podEvery    = 2 * time.Second
)

// traffic keeps creating pods of both modes, and between them asks for many more as a dry run.
type traffic struct {
	*fixture.Test
	t       *testing.T
	metFrom map[string]time.Time
	stop    func()

	mu       sync.Mutex
	admitted int
	created  int
	refusals []error
	ungated  []string
}

// startTraffic returns once a pod of each mode is held by each requirement.
func startTraffic(t *testing.T) *traffic {
	t.Helper()
	f := &traffic{Test: env.Test(t), t: t, metFrom: map[string]time.Time{}}
	f.Create(fixture.ConfigMap("before"))
	var waiting []string
	for _, requirements := range []string{during, after, swapped} {
		for _, mode := range fixture.Modes {
			name := fmt.Sprint("waiting-", len(waiting))
			f.Create(env.Pod(name, fixture.Requires(requirements, mode)))
			waiting = append(waiting, name)
		}
	}
	for _, name := range waiting {
		f.AwaitPod(name, fixture.Held("[NotFound]"))
	}

	done := make(chan struct{})
	var running sync.WaitGroup
	every := func(pause time.Duration, dryRun bool) {
		for i := 0; ; i++ {
			f.admit(t.Context(), i, dryRun)
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
		}
	}
	running.Go(func() { every(podEvery, false) })
	running.Go(func() { every(dryRunEvery, true) })
	f.stop = sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
	t.Cleanup(f.stop)
	return f
}

func (f *traffic) admit(ctx context.Context, i int, dryRun bool) {
	pod := env.Pod(fmt.Sprint("arriving-", i), fixture.Requires([]string{during, after}[i/2%2], fixture.Modes[i%2]))
	pod.Namespace = f.Namespace.Name
	var options []client.CreateOption
	if dryRun {
		pod.Name, options = "dry-run", []client.CreateOption{client.DryRunAll}
	}
	err := env.Client.Create(ctx, pod, options...)

	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.refusals = append(f.refusals, fmt.Errorf("%s: %w", time.Now().Format(time.StampMilli), err))
		return
	}
	f.admitted++
	if !dryRun {
		f.created++
	}
	if !hasGate(pod) {
		f.ungated = append(f.ungated, pod.Name)
	}
}

func hasGate(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate}) ||
		slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == names.Container })
}

func (f *traffic) counts() (admitted, created, refused int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.admitted, f.created, len(f.refusals)
}

// changeDependencies is to be called at the fault's worst moment.
func (f *traffic) changeDependencies() {
	f.t.Helper()
	before := fixture.ConfigMap("before")
	before.Namespace = f.Namespace.Name
	require.NoError(f.t, env.Client.Delete(f.t.Context(), before))
	f.metFrom[during] = time.Now()
	f.Create(fixture.ConfigMap("during"))
}

// awaitRefusal shows that the fault has bitten.
func (f *traffic) awaitRefusal() {
	f.t.Helper()
	f.Await("an admission to be refused", func(context.Context) error {
		if _, _, refused := f.counts(); refused == 0 {
			return errors.New("none was")
		}
		return nil
	})
}

// awaitAdmissions waits until a pod and many dry runs have been admitted with no refusal between them.
func (f *traffic) awaitAdmissions() {
	f.t.Helper()
	admittedThen, createdThen, refusedThen := f.counts()
	f.Await("a run of admissions", func(context.Context) error {
		admitted, created, refused := f.counts()
		if refused > refusedThen {
			admittedThen, createdThen, refusedThen = admitted, created, refused
		}
		if admitted < admittedThen+20 || created == createdThen {
			return fmt.Errorf("%d in a row, after %d refusals", admitted-admittedThen, refused)
		}
		return nil
	})
}

// finish checks that no pod is stranded and that none started before its dependency worked. It returns the refusals.
func (f *traffic) finish() error {
	f.t.Helper()
	require.Contains(f.t, f.metFrom, during, "the test never called changeDependencies")
	f.awaitAdmissions()
	f.stop()
	assert.Empty(f.t, f.ungated, "admitted without a gate")

	// Listed, not remembered: a request that failed may still have created its pod.
	var pods corev1.PodList
	require.NoError(f.t, env.Client.List(f.t.Context(), &pods, client.InNamespace(f.Namespace.Name)))
	for _, pod := range pods.Items {
		switch pod.Annotations[names.Requires] {
		case during:
			f.AwaitPod(pod.Name, fixture.SucceededFirstTime)
		case after:
			f.AwaitPod(pod.Name, fixture.Held(after, "[NotFound]"))
		case swapped:
			f.AwaitPod(pod.Name, fixture.Held("configmap:before", "[NotFound]"))
		}
	}

	f.metFrom[after], f.metFrom[swapped] = time.Now(), time.Now()
	f.Create(fixture.ConfigMap("after"), fixture.ConfigMap("before"))
	for _, pod := range pods.Items {
		f.AwaitPod(pod.Name, fixture.SucceededFirstTime)
		assertStartedAfter(f.t, f.Test, pod.Name, f.metFrom[pod.Annotations[names.Requires]])
	}
	f.t.Logf("%d pods ran; %d admissions, %d refused", len(pods.Items), f.admitted, len(f.refusals))
	return errors.Join(f.refusals...)
}

// assertStartedAfter goes by the app's own clock, which on the built-in cluster is the test's.
func assertStartedAfter(t *testing.T, x *fixture.Test, pod string, met time.Time) {
	t.Helper()
	started, err := fixture.StartTime(x.AwaitLog(pod, fixture.App, "started"))
	require.NoError(t, err)
	assert.True(t, started.After(met), "%s started %s before its dependency worked", pod, met.Sub(started))
}
