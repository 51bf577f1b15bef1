package chart_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

// Not parallel, because a controller acts on every namespace.
func TestPodsThatAnOlderReleaseStoredAreHeldAndReleased(t *testing.T) {
	// What each pod's verdict must leave to its gate.
	inPodChecks := map[string][]string{
		"scheduling":     nil,
		"init":           nil,
		"network-checks": {"tcp:db:5432", "dns:cache", "http://web/$(A) status=204"},
		"comma-in-url":   {"http://web/healthz,configmap:part-of-the-url"},
	}
	stored, err := os.ReadFile("testdata/stored-pods.yaml")
	require.NoError(t, err)
	namespace := server.Namespace(t) // no webhook selects it, so the pods stay as they are
	for _, pod := range release.Objects(t, string(stored)) {
		pod.SetNamespace(namespace)
		require.NoError(t, server.Client.Create(t.Context(), pod))
	}
	r := release.New(t, server)
	r.Install()
	// No controller fills the role "view" here, through which the injector reads.
	server.Grant(t, "system:serviceaccounts:"+r.Namespace, namespace, apiserver.Rule("get,list,watch", "configmaps"))
	r.StartReplica("upgraded")

	for name := range inPodChecks {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		awaitPod(t, pod, name+" is held", func() bool { return fixture.Condition(pod).Reason == "Waiting" })
		assert.Contains(t, fixture.Condition(pod).Message, "configmap:settings")
		assert.Contains(t, pod.Annotations[names.Verdict], "[NotFound]")
		assert.Equal(t, verdict.Waiting, verdict.Parse(pod.Annotations[names.Verdict]).State, name)
	}

	server.ConfigMap(t, namespace, "settings", nil)

	for name, want := range inPodChecks {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		awaitPod(t, pod, name+" is released", func() bool {
			return verdict.Parse(pod.Annotations[names.Verdict]).State == verdict.Ready && len(pod.Spec.SchedulingGates) == 0
		})
		var left []string
		for _, item := range verdict.Blockers(verdict.Parse(pod.Annotations[names.Verdict]).Items) {
			left = append(left, item.Requirement)
		}
		assert.Equal(t, want, left, name)
	}
}
