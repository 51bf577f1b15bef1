//go:build faults && linux

package faults

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/fixture"
)

// testEveryKind has one pod wait for all kinds at once. Its account has no rights, and the injector the chart's, with allowSecrets.
func testEveryKind(t *testing.T) {
	x := env.Test(t)
	group := x.Namespace.Group()
	certificates := fixture.CRD("Certificate", "certificates", "cert-manager.io", "v1")
	certificates.Spec.Versions[0].Schema.OpenAPIV3Schema.XPreserveUnknownFields = new(true)
	old := fixture.ConfigMap("old")
	x.Create(certificates, old)
	x.Kubectl("ready", "wait", "crd:certificates.cert-manager.io")
	requirements := strings.Join([]string{
		"rbac:worker", "rbac:worker can=list:pods", "crd:gadgets." + group, "apiservice:v1." + group, "webhook:" + x.Namespace.Name,
		"service:webhook", "deployment:webhook", "pod:app=webhook", "statefulset:db", "daemonset:agent node=same", "job:migrate",
		"configmap:settings", "secret:webhook key=tls.key", "certificate:api", "object:deployments/webhook condition=Available",
		"absent:configmaps/old", "namespace:" + x.Namespace.Name, "helm:shop", "deployment:*",
		"tcp:webhook:443", "dns:webhook", "http://webhook/", "https://kubernetes.default/livez insecure=true",
	}, "\n")
	parsed, err := requires.Parse(requirements)
	require.NoError(t, err)
	for _, kind := range requires.Kinds() {
		// The injector has no part in checking files, databases, brokers and commands.
		elsewhere := kind == requires.DryRun || kind == requires.Manifest || kind == requires.Exec || requires.Requirement{Kind: kind}.NeedsDriver()
		assert.True(t, elsewhere || slices.ContainsFunc(parsed, func(r requires.Requirement) bool { return r.Kind == kind }),
			"no requirement of the kind %s", kind)
	}

	holdInBothModes(x, requirements, "[NotFound]")
	items := verdict.Parse(x.AwaitPod("init", fixture.Held("[NotFound]")).Annotations[names.Verdict]).Items
	require.Len(t, items, len(parsed))
	for _, item := range items {
		assert.Contains(t, []string{"NotFound", "NoMatch", "NoWorkloads", "StillExists", verdict.ReasonInPodCheck}, item.Reason, "%+v", item)
	}

	webhook, err := fixture.DeafWebhook(t.Context(), x.Namespace)
	require.NoError(t, err)
	require.NoError(t, webhook.Stages[0].Mend(t.Context()))
	db, agent := fixture.Deployment(env.Pod("db", nil, "serve")), fixture.Deployment(env.Pod("agent", nil, "serve"))
	certificate := custom("cert-manager.io/v1", "Certificate", "api")
	certificate.Object["status"] = map[string]any{
		"notAfter":   time.Now().Add(time.Hour).Format(time.RFC3339),
		"conditions": []any{map[string]any{"type": "Ready", "status": "True"}},
	}
	x.Create(
		fixture.Account("worker"), fixture.Role("worker", fixture.Rules("", "pods", "list")), fixture.Binding("worker", "Role", "worker"),
		fixture.CRD("Gadget", "gadgets", group, "v1"), fixture.ConfigMap("settings"), certificate,
		&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: appsv1.StatefulSetSpec{Selector: db.Spec.Selector, Template: db.Spec.Template}},
		&appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "agent"}, Spec: appsv1.DaemonSetSpec{Selector: agent.Spec.Selector, Template: agent.Spec.Template}},
		fixture.Job(env.Pod("migrate", nil), corev1.RestartPolicyNever))
	require.NoError(t, env.Client.Delete(t.Context(), old))
	chart := t.TempDir()
	require.NoError(t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/claim.yaml": {Data: []byte("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: " + x.Namespace.Name +
			", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")},
	}))
	x.Create(&storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: x.Namespace.Name}, Provisioner: "example.com/none", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	})
	_, err = env.Run(t.Context(), "helm", "install", "shop", chart, "--namespace", x.Namespace.Name)
	require.NoError(t, err)

	succeedInBothModes(x)
	assert.NotContains(t, x.Kubectl("get", "events", "--field-selector=source=readygate"), "Forbidden")
	assert.NotContains(t, strings.ToLower(leaderLog(t)), "forbidden")
}

func custom(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}
