package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestClusterRunsPodsThroughRestartsAndLeavesNothing(t *testing.T) {
	ctx := t.Context()
	began := time.Now()
	c, err := Start(ctx, Options{})
	require.NoError(t, err)
	t.Logf("up in %s", time.Since(began))
	defer func() {
		if t.Failed() {
			t.Log(c.LogTails())
		}
		assert.NoError(t, c.Stop())
		assert.NoDirExists(t, c.Dir)
		assert.Error(t, c.apiServerReady(ctx))
	}()
	pods := c.Clientset.CoreV1().Pods("default")
	pod, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{
			Name: "app", Image: BusyboxImage, Command: []string{"sleep", "inf"},
			ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{
				Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "nc kubernetes.default.svc.cluster.local 443 </dev/null"}},
			}},
		}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	awaitContainer := func(what string, holds func(corev1.ContainerStatus) bool) {
		require.NoError(t, c.await(ctx, what, func(ctx context.Context) error {
			if pod, err = pods.Get(ctx, "app", metav1.GetOptions{}); err != nil {
				return err
			}
			if len(pod.Status.ContainerStatuses) == 0 || !holds(pod.Status.ContainerStatuses[0]) {
				return fmt.Errorf("status %v", pod.Status)
			}
			return nil
		}))
	}
	awaitContainer("the pod to reach a Service by name", func(s corev1.ContainerStatus) bool { return s.Ready })

	published := func() string {
		settings, err := c.Clientset.CoreV1().ConfigMaps("kube-system").Get(ctx, "kube-proxy", metav1.GetOptions{})
		require.NoError(t, err)
		return settings.Data["config.conf"]
	}
	require.NoError(t, c.SlowProxy(ctx, 10*time.Second))
	assert.Contains(t, published(), "minSyncPeriod: 10s")
	require.NoError(t, c.RestartDaemon(ctx, Proxy))
	assert.Contains(t, published(), "minSyncPeriod: 1s")

	require.NoError(t, c.StopDaemon(ctx, APIServer))
	require.Error(t, c.apiServerReady(ctx))
	require.NoError(t, c.StartDaemon(ctx, APIServer))
	require.NoError(t, c.KillDaemon(ctx, Kubelet))
	require.Error(t, c.kubeletHealthy(ctx))
	require.NoError(t, c.StartDaemon(ctx, Kubelet))

	usage, err := c.Usage(ctx, pod, "app")
	require.NoError(t, err)
	assert.Positive(t, usage.RSS)
	require.NoError(t, c.Signal(ctx, pod, "app", syscall.SIGKILL))
	awaitContainer("the kill to be seen", func(s corev1.ContainerStatus) bool {
		return s.State.Terminated != nil && s.State.Terminated.ExitCode == 137
	})
}

func TestStateOfADeadClusterIsClearedAndOfALiveOneKept(t *testing.T) {
	t.Setenv("READYGATE_CACHE", filepath.Join(t.TempDir(), "cache"))
	live, liveLock, err := newState()
	require.NoError(t, err)
	defer liveLock.Close()
	dead, deadLock, err := newState()
	require.NoError(t, err)
	require.NoError(t, deadLock.Close())

	_, lock, err := newState()
	require.NoError(t, err)
	defer lock.Close()

	assert.DirExists(t, live)
	assert.NoDirExists(t, dead)
	other := t.TempDir()
	assert.ErrorContains(t, Remove(other), "not a cluster's folder")
	assert.DirExists(t, other)
}

func TestUsageIsReadFromProc(t *testing.T) {
	usage, err := parseUsage([]byte("Name:\tx\nVmHWM:\t    2048 kB\nVmRSS:\t    1024 kB\nRssAnon:\t     512 kB\n"), []byte("7 (a) b) S 1 7 7 0 -1 0 9 0 0 0 12 3 0 0"))
	require.NoError(t, err)
	assert.Equal(t, Usage{RSS: 1 << 20, PeakRSS: 2 << 20, Anonymous: 512 << 10, CPU: 150 * time.Millisecond}, usage)
}
