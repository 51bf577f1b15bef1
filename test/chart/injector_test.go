package chart_test

import (
	"encoding/json"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/chart/release"
)

func leads(replica *release.Replica) bool {
	return strings.Contains(replica.Page("/metrics"), "\nreadygate_leader 1\n")
}

// Not parallel, because a controller acts on every namespace.
func TestReplicasHandOverWithNoFailedAdmission(t *testing.T) {
	r := release.New(t, server)
	r.Install("--set=drainSeconds=2")
	first := r.StartReplica("first")
	await(t, "the first leads", func() bool { return leads(first) })
	second := r.StartReplica("second")
	r.Route(first, second)
	await(t, "both are ready", func() bool { return first.Ready() && second.Ready() })
	r.KeepAdmitting()
	waitingPod := func(name string) (releaseIt func()) {
		pod := r.Pod(map[string]string{"ready.io/requires": "absent:pods/" + name, "ready.io/mode": "scheduling"})
		obstacle := r.Pod(nil)
		obstacle.Name = name
		require.NoError(t, server.Client.Create(t.Context(), obstacle))
		require.NoError(t, server.Client.Create(t.Context(), pod))
		awaitPod(t, pod, "held", func() bool { return strings.Contains(pod.Annotations["ready.io/verdict"], "absent:pods/"+name) })
		require.Len(t, pod.Spec.SchedulingGates, 1)
		return func() {
			require.NoError(t, server.Client.Delete(t.Context(), obstacle))
			awaitPod(t, pod, "released", func() bool { return len(pod.Spec.SchedulingGates) == 0 })
		}
	}
	releaseIt := waitingPod("one")
	require.False(t, leads(second))

	first.Signal(syscall.SIGTERM)

	await(t, "draining", func() bool { return !first.Ready() })
	assert.Zero(t, first.Wait())
	var lease coordinationv1.Lease
	r.Get("", &lease)
	assert.NotContains(t, *lease.Spec.HolderIdentity, "first", "the lease was given up, not left to expire")
	releaseIt()
	assert.True(t, leads(second))

	// Losing the lease ends the term but not the webhook, and a later term works.
	usurp := func(holder string) {
		r.Patch(&lease, `[{"op":"replace","path":"/spec/holderIdentity","value":"`+holder+`"},{"op":"replace","path":"/spec/leaseDurationSeconds","value":3600}]`)
	}
	releaseIt = waitingPod("two")
	usurp("someone-else")
	await(t, "the second stands down", func() bool { return strings.Contains(second.Page("/metrics"), "\nreadygate_leader 0\n") })
	usurp("")
	releaseIt()

	timedOut := r.Pod(map[string]string{"ready.io/requires": "crd:widgets", "ready.io/mode": "scheduling", "ready.io/timeout": "1"})
	timedOut.Spec.RestartPolicy = corev1.RestartPolicyNever
	require.NoError(t, server.Client.Create(t.Context(), timedOut))
	awaitPod(t, timedOut, "failed", func() bool { return timedOut.Status.Phase == corev1.PodFailed })

	assertQuietJSONLogs(t, first, second)
	assertAlertsUseRealMetrics(t, r, second)
}

func awaitPod(t *testing.T, pod *corev1.Pod, what string, condition func() bool) {
	t.Helper()
	await(t, what, func() bool {
		key := client.ObjectKeyFromObject(pod)
		*pod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		return server.Client.Get(t.Context(), key, pod) == nil && condition()
	})
}

func assertQuietJSONLogs(t *testing.T, stopped, running *release.Replica) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", running.Webhook)
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	// The server logs a broken handshake before it closes its end.
	require.NoError(t, conn.SetDeadline(time.Now().Add(release.Patience)))
	_, _ = conn.Read(make([]byte, 1))
	require.NoError(t, conn.Close())

	for line := range strings.Lines(stopped.Log() + running.Log()) {
		assert.True(t, json.Valid([]byte(line)), line)
		assert.NotContains(t, line, "TLS handshake")
		assert.NotContains(t, line, "forbidden")
	}
}

func assertAlertsUseRealMetrics(t *testing.T, r *release.Release, leader *release.Replica) {
	rules := r.Render("--set=alerts.enabled=true", "--show-only=templates/monitoring.yaml")
	used := regexp.MustCompile(`readygate_\w+`).FindAllString(rules, -1)
	require.NotEmpty(t, used)
	metrics := leader.Page("/metrics")
	for _, name := range used {
		assert.Regexp(t, `(?m)^`+name+`[{ ]`, metrics)
	}
}

func TestVerifyWaitsForInjection(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	// A quota makes the namespace refuse pods of no stated size.
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: r.Workloads, Name: "quota"}}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourceLimitsMemory: resource.MustParse("1Gi")}
	require.NoError(t, server.Client.Create(t.Context(), quota))
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceLimitsMemory: {}}}
	require.NoError(t, server.Client.Status().Update(t.Context(), quota))
	var hook batchv1.Job
	r.Get("-verify", &hook)
	awaitRefusal(t, podHookCalled, r.Admit)

	check := r.Start("hook", hook.Spec.Template.Spec)
	await(t, "it says what is wrong", func() bool { return strings.Contains(check.Log(), podHookCalled) })
	r.Route(r.StartReplica("a"), r.StartReplica("b"))

	require.Zero(t, check.Wait())
	var pods corev1.PodList
	require.NoError(t, server.Client.List(t.Context(), &pods, client.InNamespace(r.Workloads)))
	assert.Empty(t, pods.Items)
}

func TestVerifyFailsWherePodsGetNoGate(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install("--set=verify.timeoutSeconds=3,webhook.namespaceSelector.matchLabels.missing=label")
	var test corev1.Pod
	r.Get("-test", &test)

	check := r.Start("test", test.Spec)

	assert.Equal(t, 1, check.Wait())
	assert.Contains(t, check.Log(), "injection does not work: the pod got no gate")
}
