package chart_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/chart/release"
)

// filledIn is what the chart leaves for others to write.
type filledIn struct {
	MutatingCA, ValidatingCA []byte
	AggregatedRules          []rbacv1.PolicyRule
}

func readFilledIn(r *release.Release) filledIn {
	var mutating admissionv1.MutatingWebhookConfiguration
	var validating admissionv1.ValidatingWebhookConfiguration
	var role rbacv1.ClusterRole
	r.Get("", &mutating)
	r.Get("", &validating)
	r.Get("-aggregated", &role)
	return filledIn{mutating.Webhooks[0].ClientConfig.CABundle, validating.Webhooks[0].ClientConfig.CABundle, role.Rules}
}

// fillIn stops the injector again, so that it cannot hide a wipe by repairing it.
func fillIn(t *testing.T, r *release.Release) filledIn {
	replica := r.StartReplica("a", "--drain=0s")
	await(t, "ready and leading", func() bool { return replica.Ready() && leads(replica) })
	replica.Signal(syscall.SIGTERM)
	require.Zero(t, replica.Wait())
	var role rbacv1.ClusterRole
	r.Get("-aggregated", &role)
	role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"example.com"}, Resources: []string{"widgets"}, Verbs: []string{"get"}}}
	require.NoError(t, server.Client.Update(t.Context(), &role))
	filled := readFilledIn(r)
	require.NotEmpty(t, filled.MutatingCA)
	require.NotEmpty(t, filled.ValidatingCA)
	return filled
}

func webhookTimeout(r *release.Release) int32 {
	var mutating admissionv1.MutatingWebhookConfiguration
	r.Get("", &mutating)
	return *mutating.Webhooks[0].TimeoutSeconds
}

// With no kubelet the hook cannot run here; TestVerify runs its container.
func TestHelmInstallsUpgradesRollsBackAndUninstalls(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm", "helm3"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			r := release.New(t, server)
			inNamespace := "--namespace=" + r.Namespace
			notes := r.Run(helm, "", r.HelmArgs("install", "--no-hooks")...)
			assert.Contains(t, notes, "never gated: "+r.Namespace+", kube-system, kube-node-lease")
			filled := fillIn(t, r)

			r.Run(helm, "", r.HelmArgs("upgrade", "--no-hooks", "--set=webhook.timeoutSeconds=7")...)
			assert.EqualValues(t, 7, webhookTimeout(r))
			assert.Equal(t, filled, readFilledIn(r))

			r.Run(helm, "", "rollback", r.Name, inNamespace, "--no-hooks")
			assert.EqualValues(t, 10, webhookTimeout(r))
			assert.Equal(t, filled, readFilledIn(r))

			r.Get("-tls", &corev1.Secret{})
			uninstall(t, r, helm, func(corev1.PodSpec) {})
			for _, object := range release.Objects(t, r.Render()) {
				err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)
				assert.True(t, apierrors.IsNotFound(err), "%s %s: %v", object.GetKind(), object.GetName(), err)
			}
			r.Get("", &coordinationv1.Lease{})
			swept := r.Run("kubectl", "", "delete", "secret,lease,job,pod", inNamespace, "--selector=app.kubernetes.io/name=readygate", "--output=name")
			assert.Len(t, strings.Fields(swept), 1, "the documented command removes what is left")
		})
	}
}

func TestTemplateAppliesTwice(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			r := release.New(t, server)
			manifests := r.Render()
			r.Run("kubectl", manifests, "apply", side, "--filename=-")
			filled := fillIn(t, r)

			r.Run("kubectl", manifests, "apply", side, "--filename=-")

			assert.Equal(t, filled, readFilledIn(r))
			var deployment appsv1.Deployment
			r.Get("", &deployment)
			assert.EqualValues(t, 1, deployment.Generation, "nothing restarts")
		})
	}
}

// Not parallel: until it is removed, this installation takes annotated pods in every namespace.
func TestKustomizeBaseInstallsWithOtherImages(t *testing.T) {
	r := release.New(t, server)
	overlay := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(overlay, "base"), os.DirFS(filepath.Join(tools.Root(), "config", "webhook"))))
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(`
resources: [base]
images:
  - {name: local.test/readygate/injector, newName: registry.example.com/readygate/injector}
  - {name: local.test/readygate/gate, newName: registry.example.com/readygate/gate}
  - {name: local.test/readygate/gate-protocols, newName: registry.example.com/readygate/gate-protocols}
`), 0o600))

	r.Run("kubectl", "", "apply", "--kustomize", overlay)
	defer r.Run("kubectl", release.WithoutCRDs(r.Run("kubectl", "", "kustomize", overlay)), "delete", "--wait=false", "--filename=-")

	r.Name, r.Namespace = "readygate", "readygate-system"
	var deployment appsv1.Deployment
	r.Get("", &deployment)
	injector := deployment.Spec.Template.Spec.Containers[0]
	assert.Regexp(t, `^registry.example.com/readygate/injector:\d`, injector.Image)
	assert.Regexp(t, `^registry.example.com/readygate/gate:\d`, injector.Env[0].Value)
	assert.Regexp(t, `^registry.example.com/readygate/gate-protocols:\d`, injector.Env[1].Value)
	fillIn(t, r)
}
