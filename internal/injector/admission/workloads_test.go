package admission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/pods"
)

func requiring(value string) map[string]string { return map[string]string{names.Requires: value} }

func newWorkload(kind, namespace string, annotations map[string]string) client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "web"}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels, Annotations: annotations},
		Spec:       pods.New("", "").Spec,
	}
	job := batchv1.JobSpec{Template: template}
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return map[string]client.Object{
		"Deployment":  &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
		"StatefulSet": &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}},
		"DaemonSet":   &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
		"Job":         &batchv1.Job{ObjectMeta: meta, Spec: job},
		"CronJob":     &batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: job}}},
	}[kind]
}

func TestEveryKindOfWorkload(t *testing.T) {
	for kind, path := range map[string]string{
		"Deployment": "spec.template", "StatefulSet": "spec.template", "DaemonSet": "spec.template",
		"Job": "spec.template", "CronJob": "spec.jobTemplate.spec.template",
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ns := namespace(t)
			_, err := create(t.Context(), newWorkload(kind, ns, requiring("servcie:db")))
			assert.ErrorContains(t, err, path+".metadata.annotations: ready.io/requires: line 1, column 1")

			misplaced := newWorkload(kind, ns, nil)
			misplaced.SetAnnotations(requiring(needs))
			_, err = create(t.Context(), misplaced)
			assert.ErrorContains(t, err, "no effect on the "+kind+" itself; move it to "+path+".metadata.annotations")

			both := newWorkload(kind, ns, requiring(needs))
			both.SetAnnotations(requiring(needs))
			admit(t, "", both)
		})
	}
}

func TestAMisplacedAnnotationThatTheSenderCannotMendGetsAWarning(t *testing.T) {
	t.Parallel()
	ns := namespace(t)
	nightly := newWorkload("Job", ns, nil)
	nightly.SetAnnotations(requiring(needs))
	nightly.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "CronJob", Name: "nightly", UID: "1", Controller: new(true)}})
	admit(t, "no effect on the Job itself", nightly, client.DryRunAll)

	// Taking the annotation off the template is the quick way to stop gating.
	web := newWorkload("Deployment", ns, requiring(needs)).(*appsv1.Deployment)
	web.Annotations = requiring(needs)
	admit(t, "", web)
	update := func(c client.Client) error { return c.Update(t.Context(), web) }
	web.Spec.Template.Annotations = nil
	warnings, err := withWarnings(update)
	require.NoError(t, err)
	pods.AssertWarning(t, "no effect on the Deployment itself", warnings)

	web.Annotations = nil
	_, err = withWarnings(update)
	require.NoError(t, err)
	web.Annotations = requiring(needs)
	_, err = withWarnings(update)
	require.ErrorContains(t, err, "no effect on the Deployment itself")
}

func TestWorkloadWarnings(t *testing.T) {
	for name, c := range map[string]struct{ kind, requires, want string }{
		"own deployment":       {"Deployment", "deployment:web", "waits for itself (deployment:web)"},
		"own job":              {"Job", "job:web", "waits for itself"},
		"own job by selector":  {"Job", "job:app=web", "waits for itself"},
		"all its own pods":     {"StatefulSet", "pod:app=web min=all", "waits for itself"},
		"another kind":         {"Deployment", "job:web", ""},
		"another namespace":    {"Deployment", "deployment:other/web", ""},
		"pods of the same app": {"Job", "pod:app=web", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			admit(t, c.want, newWorkload(c.kind, namespace(t), requiring(c.requires)))
		})
	}
}

func TestAnExcludedNamespaceIsWarnedAndNeverRefused(t *testing.T) {
	t.Parallel()
	require.NoError(t, start())
	for _, value := range []string{needs, "typo"} {
		admit(t, "namespace kube-public is excluded", newWorkload("Deployment", excluded, requiring(value)), client.DryRunAll)
	}
}

func TestAWorkloadThatIsAlreadyWrongCanBeUpdated(t *testing.T) {
	t.Parallel()
	web := newWorkload("Deployment", namespace(t), requiring("typo")).(*appsv1.Deployment)
	web.Labels = map[string]string{uncheckedLabel: "true"}
	require.NoError(t, server.Client.Create(t.Context(), web))
	update := func(c client.Client) error { return c.Update(t.Context(), web) }

	web.Labels, web.Spec.Replicas = nil, new(int32(0))
	web.Spec.Template.Annotations["example.com/restarted"] = "now"
	warnings, err := withWarnings(update)
	require.NoError(t, err)
	pods.AssertWarning(t, "new pods will be refused", warnings)

	web.Spec.Template.Annotations = requiring("another typo")
	_, err = withWarnings(update)
	require.ErrorContains(t, err, "denied the request")

	web.Spec.Template.Annotations = requiring("dns:db")
	warnings, err = withWarnings(update)
	require.NoError(t, err)
	require.Empty(t, warnings)

	web.Spec.Template.Spec.OS = &corev1.PodOS{Name: corev1.Windows}
	_, err = withWarnings(update)
	require.ErrorContains(t, err, "does not run on Windows")
}

func TestAppAccessIsRefusedUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	ns := namespace(t)
	for _, requirement := range []string{`exec:"check"`, "postgres:$(URL)", "https://web ca=/etc/ca.crt"} {
		for _, object := range []client.Object{pods.New(ns, requirement), newWorkload("Deployment", ns, requiring(requirement))} {
			_, err := create(t.Context(), object)
			assert.ErrorContains(t, err, "an administrator can allow it with: kubectl label namespace "+ns+" ready.io/app-access=enabled", requirement)
		}
	}
	admit(t, "", pods.New(ns, "postgres://db"))
}
