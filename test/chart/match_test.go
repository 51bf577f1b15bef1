package chart_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/chart/release"
)

// No injector runs in these tests, so a request that reaches a webhook fails.
const (
	podHookCalled      = `failed calling webhook "pods.ready.io"`
	workloadHookCalled = `failed calling webhook "workloads.ready.io"`
)

func TestPodWebhookTakesOnlyPodsThatConcernIt(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	awaitRefusal(t, podHookCalled, r.Admit)

	annotated := func(key string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Annotations = map[string]string{"a": "b", key: "x"} }
	}
	initContainer := func(name string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.InitContainers = []corev1.Container{p.Spec.Containers[0]}
			p.Spec.InitContainers[0].Name = name
		}
	}
	gate := func(name string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: name}} }
	}
	in := func(namespace string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { annotated("ready.io/requires")(p); p.Namespace = namespace }
	}
	create := func(change func(*corev1.Pod)) error {
		pod := r.Pod(nil)
		change(pod)
		return server.Client.Create(t.Context(), pod, client.DryRunAll)
	}

	for name, change := range map[string]func(*corev1.Pod){
		"a misspelt key":                 annotated("ready.io/require"),
		"a key in capitals":              annotated("Ready.IO/requires"),
		"a copy with the gate":           initContainer("readygate"),
		"a copy with a renamed gate":     initContainer("readygate-2"),
		"a copy that is unscheduled":     gate("ready.io/dependencies"),
		"too many annotations to search": func(p *corev1.Pod) { p.Annotations = manyKeys(1001) },
	} {
		assert.ErrorContains(t, create(change), podHookCalled, name)
	}
	for name, change := range map[string]func(*corev1.Pod){
		"a plain pod":              func(*corev1.Pod) {},
		"a similar domain":         annotated("already.io/requires"),
		"a similar init container": initContainer("readygate-setup"),
		"another scheduling gate":  gate("example.com/quota"),
		"the own namespace":        in(r.Namespace),
		"an unselected namespace":  in(server.Namespace(t)),
		"many annotations":         func(p *corev1.Pod) { p.Annotations = manyKeys(1000) },
	} {
		assert.NoError(t, create(change), name)
	}
	// Admission comes before validation, so the condition meets broken pods too.
	for name, change := range map[string]func(*corev1.Pod){
		"a nameless init container":  initContainer(""),
		"a nameless scheduling gate": gate(""),
		"no spec":                    func(p *corev1.Pod) { p.Spec = corev1.PodSpec{} },
	} {
		err := create(change)
		assert.True(t, apierrors.IsInvalid(err), "%s: %v", name, err)
	}
}

func TestPolicyWebhookTakesOnlyPodsOfNamespacesWithTheLabel(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	awaitRefusal(t, podHookCalled, r.Admit)
	plain := func() error { return server.Client.Create(t.Context(), r.Pod(nil), client.DryRunAll) }
	require.NoError(t, plain())
	r.Run("kubectl", "", "label", "namespace", r.Workloads, "ready.io/policies=enabled")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, plain(), `failed calling webhook "policies.ready.io"`)
	}, release.Patience, release.Poll)
}

func TestWorkloadWebhookTakesAnnotatedWorkloadsEvenInExcludedNamespaces(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	var webhooks admissionv1.ValidatingWebhookConfiguration
	r.Get("", &webhooks)
	require.Equal(t, "workloads.ready.io", webhooks.Webhooks[2].Name)
	require.Equal(t, admissionv1.Ignore, *webhooks.Webhooks[2].FailurePolicy)
	require.Zero(t, *webhooks.Webhooks[2].NamespaceSelector)
	// Failing closed shows both the calls and any error in the condition.
	r.Patch(&webhooks, `[{"op":"replace","path":"/webhooks/2/failurePolicy","value":"Fail"},
		{"op":"replace","path":"/webhooks/2/objectSelector","value":{"matchLabels":{"probe":"`+r.Name+`"}}}]`)

	create := func(kind string, annotatedPath ...string) error {
		workload := newWorkload(t, r, kind)
		if annotatedPath != nil {
			setAnnotation(t, workload, annotatedPath)
		}
		return server.Client.Create(t.Context(), workload, client.DryRunAll)
	}
	awaitRefusal(t, workloadHookCalled, func() error { return create("Job", "metadata") })
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"} {
		assert.NoError(t, create(kind), kind)
		assert.ErrorContains(t, create(kind, "metadata"), workloadHookCalled, kind)
		if kind != "CronJob" {
			assert.ErrorContains(t, create(kind, "spec", "template", "metadata"), workloadHookCalled, kind)
		}
	}
	assert.ErrorContains(t, create("CronJob", "spec", "jobTemplate", "metadata"), workloadHookCalled)
	assert.ErrorContains(t, create("CronJob", "spec", "jobTemplate", "spec", "template", "metadata"), workloadHookCalled)
}

func manyKeys(count int) map[string]string {
	keys := map[string]string{}
	for i := range count {
		keys[strconv.Itoa(i)] = ""
	}
	return keys
}

func newWorkload(t *testing.T, r *release.Release, kind string) *unstructured.Unstructured {
	const containers = "containers: [{name: app, image: app}]"
	const job = "template: {spec: {restartPolicy: Never, " + containers + "}}"
	version, spec := "apps/v1", "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {"+containers+"}}"
	switch kind {
	case "Job":
		version, spec = "batch/v1", job
	case "CronJob":
		version, spec = "batch/v1", "schedule: '@daily', jobTemplate: {spec: {"+job+"}}"
	}
	return release.Objects(t, fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: app, namespace: %s, labels: {probe: %s}}\nspec: {%s}",
		version, kind, r.Namespace, r.Name, spec))[0]
}

func setAnnotation(t *testing.T, workload *unstructured.Unstructured, metadata []string) {
	require.NoError(t, unstructured.SetNestedField(workload.Object, "crd:widgets", append(metadata, "annotations", "ready.io/requires")...))
}
