//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

func TestLeaderKilled(t *testing.T) {
	f := testHandOver(t, func(leader *corev1.Pod) error {
		return env.Cluster.Signal(t.Context(), leader, "injector", syscall.SIGKILL)
	})
	_ = f.finish() // requests go to the dead replica until it leaves the Service
}

func TestLeaderDeleted(t *testing.T) {
	f := testHandOver(t, func(leader *corev1.Pod) error { return env.Client.Delete(t.Context(), leader) })
	f.Await("the old leader to go", noneDraining)
	assert.NoError(t, f.finish(), "a replica that drains must refuse nothing")
}

func testHandOver(t *testing.T, end func(leader *corev1.Pod) error) *traffic {
	withChart(t)
	f := startTraffic(t)
	leader := awaitReplicas(t, 2)[0]
	old, err := leaseHolder(t.Context())
	require.NoError(t, err)

	began := time.Now()
	require.NoError(t, end(&leader))
	f.changeDependencies()

	f.Await("another leader", func(ctx context.Context) error {
		holder, err := leaseHolder(ctx)
		if err == nil && (holder == "" || holder == old) {
			return fmt.Errorf("the Lease is held by %q", holder)
		}
		return err
	})
	t.Logf("hand-over took %s", time.Since(began).Round(100*time.Millisecond))
	return f
}

func TestEveryReplicaKilled(t *testing.T) {
	withChart(t)
	f := startTraffic(t)

	for _, replica := range awaitReplicas(t, 2) {
		require.NoError(t, env.Cluster.Signal(t.Context(), &replica, "injector", syscall.SIGKILL))
	}
	f.changeDependencies()

	f.awaitRefusal()
	assert.ErrorContains(t, f.finish(), "pods.ready.io")
}

func TestAPIServerRestarted(t *testing.T) {
	withChart(t)
	f := startTraffic(t)
	before := restarts(awaitReplicas(t, 2))

	require.NoError(t, env.Cluster.KillDaemon(t.Context(), cluster.APIServer))
	f.awaitRefusal()
	require.NoError(t, env.Cluster.StartDaemon(t.Context(), cluster.APIServer))
	f.changeDependencies()

	_ = f.finish()
	assert.Equal(t, before, restarts(awaitReplicas(t, 2)), "the replicas must outlive the outage")
}

func restarts(replicas []corev1.Pod) map[string]int32 {
	counts := map[string]int32{}
	for _, replica := range replicas {
		counts[replica.Name] = fixture.Status(&replica, "injector").RestartCount
	}
	return counts
}

func TestKubeletRestarted(t *testing.T) {
	withChart(t)
	f := startTraffic(t)

	require.NoError(t, env.Cluster.StopDaemon(t.Context(), cluster.Kubelet))
	f.changeDependencies()
	// The verdict is written while no kubelet is there to pass it on.
	f.AwaitPod("waiting-0", func(pod *corev1.Pod) error {
		if condition := fixture.Condition(pod); condition.Status != corev1.ConditionTrue {
			return errors.New(condition.Message)
		}
		return nil
	})
	f.awaitAdmissions()
	require.NoError(t, env.Cluster.StartDaemon(t.Context(), cluster.Kubelet))

	_ = f.finish() // a kubelet that starts may report every pod unready, the replicas among them
}

func TestInjectorDown(t *testing.T) {
	withChart(t)
	f := startTraffic(t)
	x := env.Test(t)
	holdInBothModes(x, "configmap:never", "[NotFound]")
	// A scheduling gate of the test's own keeps this pod's time-out from starting until the injector has gone.
	impatient := env.Pod("impatient", map[string]string{names.Requires: "configmap:never", names.Timeout: "2s"})
	impatient.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/hold"}}
	dialler := env.Pod("dialler", fixture.Requires("tcp:backend:80", "scheduling"), "dial", "backend:80")
	dialler.Spec.SchedulingGates = impatient.Spec.SchedulingGates
	x.Create(impatient, dialler, fixture.Service("backend"))

	kubectl(t, "scale", inRelease, "deployment/readygate", "--replicas=0")
	scaleUp := func() error {
		return tryShell(context.WithoutCancel(t.Context()), "kubectl scale deployment/readygate --replicas=2 "+inRelease)
	}
	t.Cleanup(func() { assert.NoError(t, scaleUp()) })
	f.awaitRefusal()
	f.Await("the replicas to go", noneDraining)
	f.changeDependencies()

	x.Create(env.Pod("plain", nil), fixture.Job(env.Pod("plain-job", nil), corev1.RestartPolicyNever))
	x.AwaitPod("plain", fixture.SucceededFirstTime)
	x.AwaitPod(x.AwaitPodOf("plain-job"), fixture.SucceededFirstTime)

	require.NoError(t, x.Namespace.Change(t.Context(), impatient, func() { impatient.Spec.SchedulingGates = nil }))
	timedOut := x.AwaitPod("impatient", fixture.InPhase(corev1.PodFailed))
	assert.False(t, fixture.AppStarted(timedOut))
	require.NotNil(t, fixture.Status(timedOut, names.Container).State.Terminated)
	assert.EqualValues(t, 124, fixture.Status(timedOut, names.Container).State.Terminated.ExitCode)

	require.NoError(t, x.Namespace.Change(t.Context(), dialler, func() {
		dialler.Spec.SchedulingGates = slices.DeleteFunc(dialler.Spec.SchedulingGates, func(g corev1.PodSchedulingGate) bool { return g.Name == "example.com/hold" })
	}))
	x.AwaitStatus("tcp:backend:80 [ConnectionRefused]")
	x.Create(env.Pod("backend", nil, "serve"))
	x.AwaitPod("dialler", fixture.SucceededFirstTime)

	heldInBothModes(x, "configmap:never")
	x.Kubectl("annotate", "pod", "init", names.Verdict+"=ready", "--overwrite")
	x.Kubectl("ready", "release", "scheduling")
	succeedInBothModes(x)

	require.NoError(t, scaleUp())
	x.AwaitPod("dialler", func(pod *corev1.Pod) error {
		if fixture.Condition(pod).Reason != "Ready" {
			return errors.New("the new leader has not caught up")
		}
		return nil
	})
	assert.ErrorContains(t, f.finish(), "pods.ready.io")
}

func noneDraining(ctx context.Context) error {
	var pods corev1.PodList
	if err := env.Client.List(ctx, &pods, client.InNamespace(fixture.ReleaseNamespace)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			return fmt.Errorf("%s is still there", pod.Name)
		}
	}
	return nil
}
