package chart_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/webhooks"
)

var podOwnerKinds = []string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job"}

// createPodOwner returns a workload that lacks its one pod.
func createPodOwner(t *testing.T, r *release.Release, kind, name, requirements string) *unstructured.Unstructured {
	workload := newWorkload(t, r, kind)
	workload.SetNamespace(r.Workloads)
	workload.SetName(name)
	require.NoError(t, unstructured.SetNestedField(workload.Object, requirements, "spec", "template", "metadata", "annotations", names.Requires))
	require.NoError(t, server.Client.Create(t.Context(), workload))
	if kind == "DaemonSet" {
		require.NoError(t, server.Client.Status().Patch(t.Context(), workload, client.RawPatch(types.MergePatchType, []byte(`{"status":{"desiredNumberScheduled":1}}`))))
	}
	return workload
}

// reportRefusal plays the workload's controller.
func reportRefusal(t *testing.T, workload *unstructured.Unstructured, refusal error) {
	require.NoError(t, server.Client.Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: workload.GetNamespace(), GenerateName: "refusal-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: workload.GetAPIVersion(), Kind: workload.GetKind(), Namespace: workload.GetNamespace(), Name: workload.GetName(), UID: workload.GetUID(),
		},
		Type: corev1.EventTypeWarning, Reason: "FailedCreate", Message: "Error creating: " + refusal.Error(), LastTimestamp: metav1.Now(),
	}))
}

// wasWoken reports whether a workload's controller has seen a change, and nothing is left of that change.
func wasWoken(t *testing.T, before *unstructured.Unstructured) bool {
	now := before.DeepCopy()
	assert.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(before), now))
	written := now.GetResourceVersion() != before.GetResourceVersion()
	now.SetResourceVersion(before.GetResourceVersion())
	return written && assert.ObjectsAreEqual(before, now)
}

// Not parallel, because a replica acts on every namespace.
func TestRefusedWorkloadsAreWokenOnceTheirPodsWouldBeAdmitted(t *testing.T) {
	r := release.New(t, server)
	r.Install()
	// No controller fills the role "view" here, through which the injector reads.
	reads := apiserver.Rule("get,list,watch", "events,replicasets,statefulsets,daemonsets,jobs")
	reads.APIGroups = []string{"", "apps", "batch"}
	server.Grant(t, "system:serviceaccounts:"+r.Namespace, "", reads)
	awaitRefusal(t, podHookCalled, r.Admit)
	outage := r.Admit()

	var refused []*unstructured.Unstructured
	for _, kind := range podOwnerKinds {
		refused = append(refused, createPodOwner(t, r, kind, "refused", "crd:widgets"))
		reportRefusal(t, refused[len(refused)-1], outage)
	}
	overQuota, served := createPodOwner(t, r, "ReplicaSet", "over-quota", "crd:widgets"), createPodOwner(t, r, "ReplicaSet", "served", "crd:widgets")
	reportRefusal(t, overQuota, errors.New(`pods "a" is forbidden: exceeded quota`))
	require.NoError(t, server.Client.Status().Patch(t.Context(), served, client.RawPatch(types.MergePatchType, []byte(`{"status":{"replicas":1}}`))))
	reportRefusal(t, served, outage)
	woken := func(workload *unstructured.Unstructured) bool { return wasWoken(t, workload) }

	// The replica runs, but the API server has no way to it.
	replica := r.StartReplica("a")
	await(t, "it follows the workloads", func() bool { return strings.Count(replica.Log(), "pods were refused") >= len(refused) })
	assert.False(t, slices.ContainsFunc(refused, woken), "a call that hangs would hold up their controllers")
	r.Route(replica)
	for _, workload := range refused {
		await(t, workload.GetKind(), func() bool { return woken(workload) })
	}

	hook := "late-" + r.Name
	guarded := "webhook:" + hook + " on-missed=refuse"
	missed := server.Client.Create(t.Context(), r.Pod(map[string]string{names.Requires: guarded}), client.DryRunAll)
	require.ErrorContains(t, missed, "could miss its mutation")
	// A policy gives the first its requirement. The hook itself has refused the pods of the second.
	waiting := []*unstructured.Unstructured{createPodOwner(t, r, "Job", "guarded", "crd:widgets"), createPodOwner(t, r, "Job", "closed", "webhook:"+hook)}
	reportRefusal(t, waiting[0], missed)
	hookDown := errors.New(`Internal error occurred: failed calling webhook "late.example.com": connection refused`)
	reportRefusal(t, waiting[1], hookDown)
	unannotated := newWorkload(t, r, "Job")
	require.NoError(t, server.Client.Create(t.Context(), unannotated))
	reportRefusal(t, unannotated, hookDown)
	later := createPodOwner(t, r, "Job", "later", "crd:widgets")
	reportRefusal(t, later, outage)
	await(t, "a later refusal", func() bool { return woken(later) })
	assert.False(t, slices.ContainsFunc(waiting, woken))

	// A hook on the API server's loopback counts as soon as it is registered.
	require.NoError(t, server.Client.Create(t.Context(), webhooks.Hook{
		Name: "late.example.com", To: admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:1")},
		Rule: webhooks.On("podtemplates", admissionv1.Create), Namespace: r.Workloads,
	}.Mutating(hook)))
	for _, workload := range waiting {
		await(t, workload.GetName(), func() bool { return woken(workload) })
	}
	assert.False(t, woken(unannotated), "its failure has nothing to do with readygate")
	assert.False(t, woken(overQuota))
	assert.False(t, woken(served))
}

func TestPolicyConfinesTheInjectorsWorkloadWrites(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	injector := clientAs(t, r, r.Name)
	for _, kind := range podOwnerKinds {
		workload := createPodOwner(t, r, kind, "app", "crd:widgets")
		send := func(patch string) error {
			return injector.Status().Patch(t.Context(), workload.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch)))
		}
		for _, patch := range []string{
			`{"status":{"conditions":[{"type":"Made","status":"True"}]}}`,
			`{"metadata":{"annotations":{"ready.io/ready-when":"true"}}}`,
			`{"metadata":{"labels":{"a":"c"}}}`,
			`{"metadata":{"finalizers":["example.com/x"]}}`,
			`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"x","uid":"1"}]}}`,
		} {
			awaitRefusal(t, "only the annotation ready.io/retry", func() error { return send(patch) })
		}
		assert.NoError(t, send(`{"metadata":{"annotations":{"ready.io/retry":"now"}}}`), kind)
		assert.ErrorContains(t, injector.Patch(t.Context(), workload, client.RawPatch(types.MergePatchType, []byte(`{}`))), "cannot patch")
	}
}
