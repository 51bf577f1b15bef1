package chart_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/chart/release"
)

// Nothing here enforces a NetworkPolicy, so these tests compare the stored policy with the pods that it is for.
func TestNetworkPolicyCoversEveryPodAndPortOfTheRelease(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install("--set=networkPolicy.enabled=true,ports.webhook=10260",
		"--set=networkPolicy.webhookFrom[0].ipBlock.cidr=192.0.2.0/24",
		"--set=networkPolicy.metricsFrom[0].namespaceSelector.matchLabels.team=monitoring",
		"--set=networkPolicy.egress[0].ports[0].port=443")

	var policy networkingv1.NetworkPolicy
	var deployment appsv1.Deployment
	var hook batchv1.Job
	var test corev1.Pod
	r.Get("", &policy)
	r.Get("", &deployment)
	r.Get("-verify", &hook)
	r.Get("-test", &test)
	own := policy.Spec.PodSelector
	assert.Equal(t, r.Name, own.MatchLabels["app.kubernetes.io/instance"])
	for _, labels := range []map[string]string{deployment.Spec.Template.Labels, hook.Spec.Template.Labels, test.Labels} {
		assert.Subset(t, labels, own.MatchLabels)
	}
	peers := map[int32][]networkingv1.NetworkPolicyPeer{}
	for _, rule := range policy.Spec.Ingress {
		require.Len(t, rule.Ports, 1)
		peers[rule.Ports[0].Port.IntVal] = rule.From
	}
	ports := deployment.Spec.Template.Spec.Containers[0].Ports
	require.Len(t, peers, len(ports))
	assert.Equal(t, map[int32][]networkingv1.NetworkPolicyPeer{
		ports[0].ContainerPort: {{IPBlock: &networkingv1.IPBlock{CIDR: "192.0.2.0/24"}}, {PodSelector: &own}},
		ports[1].ContainerPort: {{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "monitoring"}}}},
	}, peers)
	require.Len(t, policy.Spec.Egress, 1)
	assert.Equal(t, 443, policy.Spec.Egress[0].Ports[0].Port.IntValue())
}

func TestNetworkPolicyIsOffUntilAskedForAfterAnUpgradeThatReusesValues(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	assert.NotContains(t, r.Render(), "kind: NetworkPolicy")
	released, err := tools.Released(t.Context())
	require.NoError(t, err)
	// The tests share the CRDs, so the last release must not bring its own.
	chart := filepath.Join(t.TempDir(), "readygate")
	require.NoError(t, os.CopyFS(chart, os.DirFS(filepath.Join(released, "charts", "readygate"))))
	require.NoError(t, os.Remove(filepath.Join(chart, "templates", "crds.yaml")))
	install := r.HelmArgs("install", "--no-hooks")
	install[2] = chart
	r.Run("helm", "", install...)

	r.Run("helm", "", r.HelmArgs("upgrade", "--no-hooks", "--reuse-values")...)
	var policies networkingv1.NetworkPolicyList
	require.NoError(t, server.Client.List(t.Context(), &policies, client.InNamespace(r.Namespace)))
	assert.Empty(t, policies.Items)

	r.Run("helm", "", r.HelmArgs("upgrade", "--no-hooks", "--reuse-values", "--set=networkPolicy.enabled=true")...)
	var policy networkingv1.NetworkPolicy
	r.Get("", &policy)
	require.Len(t, policy.Spec.Ingress, 2)
	for _, rule := range policy.Spec.Ingress {
		assert.Empty(t, rule.From, "anyone may connect")
	}
	assert.Equal(t, []networkingv1.NetworkPolicyEgressRule{{}}, policy.Spec.Egress, "everything is allowed")
}
