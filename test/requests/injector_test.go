package requests_test

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

// startInjector returns once a replica, whose requests go through the meter, admits pods.
// A controller acts on every namespace, so tests that have one cannot be parallel.
func startInjector(t *testing.T) (*release.Release, *meter) {
	r := release.New(t, server)
	r.Install()
	// No controller fills the role "view" here, through which the injector reads.
	server.Grant(t, "system:serviceaccounts:"+r.Namespace, r.Workloads, apiserver.Rule("get,list,watch", "configmaps,serviceaccounts"))
	m := newMeter(t, r.Account(r.Name))
	r.Route(r.StartReplica("injector", "--kubeconfig="+server.Kubeconfig(t, m.config)))
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, r.Admit()) }, release.Patience, release.Poll)
	return r, m
}

func awaitPod(t *testing.T, pod *corev1.Pod, check fixture.PodCheck) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var current corev1.Pod
		require.NoError(c, server.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), &current))
		assert.NoError(c, check(&current))
	}, release.Patience, release.Poll)
}

func released(pod *corev1.Pod) error {
	if len(pod.Spec.SchedulingGates) > 0 {
		return errors.New("the pod still has its scheduling gate")
	}
	return nil
}

func TestACrowdSharesItsChecksAndEachReleaseIsTwoWrites(t *testing.T) {
	const crowd = 100
	r, m := startInjector(t)
	var pods []*corev1.Pod
	for range crowd {
		pod := r.Pod(fixture.Requires("rbac:default can=get:pods", "scheduling"))
		require.NoError(t, server.Client.Create(t.Context(), pod))
		pods = append(pods, pod)
	}
	for _, pod := range pods {
		awaitPod(t, pod, fixture.Held("[PermissionDenied]"))
	}

	onPods := "^(GET|PATCH|PUT) /api/v1/namespaces/" + r.Workloads + "/pods/"
	reviewsBefore, onPodsBefore := m.count(accessReviews), m.count(onPods)
	server.Grant(t, "system:serviceaccounts:"+r.Workloads, r.Workloads, apiserver.Rule("get", "pods"))
	for _, pod := range pods {
		awaitPod(t, pod, released)
	}

	reviews, podRequests := m.count(accessReviews)-reviewsBefore, m.count(onPods)-onPodsBefore
	t.Logf("%d access reviews, and %d requests on pods", reviews, podRequests)
	assert.Positive(t, reviews)
	assert.Less(t, reviews, crowd, "the pods should share their checks")
	// A write that meets a conflict is made again.
	assert.InDelta(t, 2*crowd, podRequests, crowd/2, "a verdict and the lifting of the gate, for each pod")
}

func TestTheInjectorIsNotSentWhatNoPodWaitsFor(t *testing.T) {
	const neighbours, size = 20, 64 << 10
	r, m := startInjector(t)
	addNeighbours := func() {
		for range neighbours {
			noise := make([]byte, size) // which no compression shrinks
			_, _ = rand.Read(noise)
			text := base64.StdEncoding.EncodeToString(noise)
			configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Workloads, GenerateName: "large-"}}
			configMap.Data = map[string]string{"data": text}
			require.NoError(t, server.Client.Create(t.Context(), configMap))
			require.NoError(t, server.Client.Create(t.Context(), r.Pod(map[string]string{"data": text})))
		}
	}
	waiter := r.Pod(fixture.Requires("configmap:settings", "scheduling"))
	before := m.received.Load()

	// Half are there when the watch begins, and half pass through it.
	addNeighbours()
	require.NoError(t, server.Client.Create(t.Context(), waiter))
	awaitPod(t, waiter, fixture.Held("[NotFound]"))
	addNeighbours()
	server.ConfigMap(t, r.Workloads, "settings", nil)
	awaitPod(t, waiter, released)

	received := m.received.Load() - before
	t.Logf("%d bytes received", received)
	assert.Positive(t, received)
	assert.Less(t, received, int64(neighbours*size), "that would be one batch of the ConfigMaps, or of the pods")
}
