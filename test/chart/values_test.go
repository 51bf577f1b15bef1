package chart_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/chart/release"
)

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	for setting, named := range map[string]string{
		"allowSecret=true":                "allowSecret",
		"image.gate.digests=x":            "digests",
		"resources.limit.memory=1Gi":      "limit",
		"tls.mode=certmanager":            "self-managed",
		"defaultTimeout=5 minutes":        "defaultTimeout",
		"image.injector.digest=abc":       "digest",
		"webhook.timeoutSeconds=31":       "timeoutSeconds",
		"webhook.excludedNamespaces=solo": "excludedNamespaces",
		"tls.issuerRef.name=mine":         "set tls.mode to cert-manager",
		"verify.namespace=kube-system":    "which is excluded",
		"ports.http=9443":                 "must differ",
	} {
		_, stderr, err := r.Try("helm", "", r.HelmArgs("template", "--set="+setting)...)
		assert.Error(t, err, setting)
		assert.Contains(t, stderr, named, setting)
	}
}

func TestOverridesReachTheCluster(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	digest := "sha256:" + strings.Repeat("a", 64)
	r.Install("--values=testdata/overrides.yaml")

	var deployment appsv1.Deployment
	r.Get("", &deployment)
	pod := deployment.Spec.Template
	injector := pod.Spec.Containers[0]
	assert.Equal(t, "registry.example.com/mirror/readygate/injector:20260101@"+digest, injector.Image)
	assert.Contains(t, injector.Env, corev1.EnvVar{Name: "GATE_IMAGE", Value: "registry.example.com/mirror/gate:20260101"})
	assert.Contains(t, injector.Env, corev1.EnvVar{Name: "PROTOCOLS_IMAGE", Value: "registry.example.com/mirror/gate-protocols:20260101"})
	assert.NotContains(t, injector.Args, "--allow-app-access")
	assert.Contains(t, injector.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: "900MiB"})
	assert.Subset(t, injector.Args, []string{
		"--default-timeout=1000000", "--gate-pull-secrets=one,two", "--gate-pull-policy=Always", "--allow-secrets", "--allow-cross-namespace",
		"--excluded-namespaces=infra",
	})
	assert.Contains(t, strings.Join(injector.Args, "\n"), "--chart=oci://registry.example.com/mirror/readygate/charts/readygate --version ")
	assert.Equal(t, "1Gi", injector.Resources.Limits.Memory().String())
	assert.Equal(t, "mine", pod.Spec.PriorityClassName)
	assert.Subset(t, pod.Labels, map[string]string{"team": "platform", "tier": "system", "app.kubernetes.io/name": "readygate"})
	var hook batchv1.Job
	r.Get("-verify", &hook)
	for _, spec := range []corev1.PodSpec{pod.Spec, hook.Spec.Template.Spec} {
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "pull"}}, spec.ImagePullSecrets)
		assert.Equal(t, "dedicated", spec.Tolerations[0].Key)
	}
	var webhooks admissionv1.MutatingWebhookConfiguration
	r.Get("", &webhooks)
	assert.Equal(t, []string{"infra"}, webhooks.Webhooks[0].NamespaceSelector.MatchExpressions[0].Values)

	replica := r.StartReplica("a")
	await(t, "the injector takes these arguments", replica.Ready)
}

func TestHostNetworkRollsWithoutASpareNode(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install("--set=hostNetwork=true,ports.webhook=10260")

	var deployment appsv1.Deployment
	r.Get("", &deployment)
	assert.True(t, deployment.Spec.Template.Spec.HostNetwork)
	assert.Zero(t, deployment.Spec.Strategy.RollingUpdate.MaxSurge.IntValue())
	assert.EqualValues(t, 10260, deployment.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort)
}

func TestEveryObjectIsLabelledAndNoneHoldsWhatOthersFillIn(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	manifests := r.Render("--set=tls.mode=cert-manager,alerts.enabled=true,serviceMonitor.enabled=true")

	assert.NotContains(t, manifests, "caBundle:")
	var kinds []string
	for _, object := range release.Objects(t, manifests) {
		kinds = append(kinds, object.GetKind())
		assert.Equal(t, "readygate", object.GetLabels()["app.kubernetes.io/name"], object.GetKind())
		if _, aggregated := object.Object["aggregationRule"]; aggregated {
			assert.NotContains(t, object.Object, "rules")
		}
	}
	assert.Subset(t, kinds, []string{"PodDisruptionBudget", "PriorityClass", "Issuer", "Certificate", "ServiceMonitor", "PrometheusRule"})
}

func TestInstallCheckAvoidsAnExcludedDefaultNamespace(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	for namespace, checked := range map[string]string{"readygate-system": "default", "default": "kube-public"} {
		manifests := r.Run("helm", "", "template", "readygate", release.Chart(), "--namespace="+namespace)
		require.Regexp(t, `- verify\s+- --namespace=`+checked+`\n`, manifests)
	}
}
