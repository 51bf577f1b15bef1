package cli

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// shopChart has the ConfigMap settings, and the given files.
func shopChart(t *testing.T, files map[string]string) string {
	all := map[string]string{
		"Chart.yaml":              "{apiVersion: v2, name: shop, version: 1.0.0, appVersion: v7.0.0}",
		"templates/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n",
	}
	maps.Copy(all, files)
	return folder(t, all)
}

func TestARolledBackReleaseWarnsAndIsHeldForItsVersion(t *testing.T) {
	t.Parallel()
	for helm, atomic := range map[string]string{"helm3": "--atomic", "helm": "--rollback-on-failure"} {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.tool(helm, "install", "shop", shopChart(t, nil))
			const rollback = `(?i)rollback|rolled back`
			assert.NotRegexp(t, rollback, s.checkOnce(exitOK, "helm:shop version=1.0.0"))

			next := shopChart(t, map[string]string{
				"Chart.yaml":              "{apiVersion: v2, name: shop, version: 2.0.0, appVersion: v8.0.0}",
				"templates/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: { {{ .Values.key }}: x }\n",
			})
			out, _ := s.tryTool(helm, "upgrade", "shop", next, atomic, "--set=key=not a key")
			require.Contains(t, out, "has been rolled back")
			assert.Regexp(t, `(?i)(note|warning).*(rollback|rolled back)`, s.checkOnce(exitOK, "helm:shop"))
			assert.Contains(t, s.checkOnce(exitTimedOut, "helm:shop version=8.0.0"), "[VersionNotDeployed]")

			p := s.start("wait", "helm:shop version=2.0.0")
			p.await("[VersionNotDeployed]")
			s.tool(helm, "upgrade", "shop", next, "--set=key=mode")
			p.finish().exits(exitOK)
			assert.NotRegexp(t, rollback, s.checkOnce(exitOK, "helm:shop version=8.0.0"))
		})
	}
}

// Under targetNamespace, Flux keeps the record beside the HelmRelease.
func TestAReleaseIsLookedForInTheNamespaceThatItsRecordNames(t *testing.T) {
	t.Parallel()
	flux, target := newShell(t), newShell(t)
	target.tool("helm", "install", "shop", shopChart(t, nil))
	var record corev1.Secret
	require.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Namespace: target.namespace, Name: "sh.helm.release.v1.shop.v1"}, &record))
	require.NoError(t, server.Client.Delete(t.Context(), &record))
	record.ObjectMeta = metav1.ObjectMeta{Namespace: flux.namespace, Name: record.Name, Labels: record.Labels}
	flux.create(&record)
	flux.checkOnce(exitOK, "helm:shop")

	target.tool("kubectl", "delete", "configmap", "settings")
	flux.configMap("settings")
	assert.Contains(t, flux.checkOnce(exitTimedOut, "helm:shop"), target.namespace+"/settings does not exist")
}

func TestACRDThatHelmDidNotInstallCountsOnlyIfTheReleaseUsesIt(t *testing.T) {
	t.Parallel()
	t.Run("skipped", func(t *testing.T) {
		t.Parallel()
		s := newShell(t)
		s.tool("helm", "install", "shop", "--skip-crds", shopChart(t, map[string]string{"crds/widgets.yaml": fmt.Sprintf(widgetCRD, s.namespace)}))
		s.checkOnce(exitOK, "helm:shop")
	})
	t.Run("added by an upgrade", func(t *testing.T) {
		t.Parallel()
		s := newShell(t)
		s.tool("helm", "install", "shop", shopChart(t, nil))
		s.tool("helm", "upgrade", "shop", shopChart(t, map[string]string{"crds/widgets.yaml": fmt.Sprintf(widgetCRD, s.namespace)}))
		s.checkOnce(exitOK, "helm:shop")
	})
	t.Run("used", func(t *testing.T) {
		t.Parallel()
		s := newShell(t)
		s.tool("helm", "install", "shop", shopChart(t, map[string]string{
			"crds/widgets.yaml":     fmt.Sprintf(widgetCRD, s.namespace),
			"templates/widget.yaml": "apiVersion: " + s.namespace + ".example.com/v1\nkind: Widget\nmetadata: {name: first}\n",
		}))
		s.run("wait", "helm:shop").exits(exitOK)
		crd := "widgets." + s.namespace + ".example.com"
		s.tool("kubectl", "delete", "crd", crd)
		assert.Regexp(t, "waiting +object:Widget.*UnknownResource", s.checkOnce(exitTimedOut, "helm:shop"))
	})
}

func TestWhatASetDidNotCheckIsListed(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.tool("helm", "install", "plain", shopChart(t, map[string]string{"templates/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\n"}))
	assert.NotContains(t, s.checkOnce(exitOK, "helm:plain"), "not checked")

	s.tool("helm", "install", "shop", shopChart(t, map[string]string{
		"charts/cache/Chart.yaml":           "{apiVersion: v2, name: cache, version: 1.0.0}",
		"charts/cache/templates/sizes.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sizes}\n",
		"templates/service.yaml":            "apiVersion: v1\nkind: Service\nmetadata: {name: database}\nspec: {selector: {cluster: db}, ports: [{port: 5432}]}\n",
		"templates/ingress.yaml": "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: storefront}\n" +
			"spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}\n",
	}))
	notChecked := func(name string) string { return "(?i)not checked.*" + name + "|" + name + ".*not checked" }
	out := s.checkOnce(exitOK, "helm:shop")
	for _, name := range []string{"cache", "database", "storefront"} {
		assert.Regexp(t, notChecked(name), out)
	}

	s.tool("kubectl", "patch", "ingress", "storefront", "--subresource=status", "--type=merge", "-p", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}`)
	assert.NotRegexp(t, notChecked("storefront"), s.checkOnce(exitOK, "helm:shop"))
}

func TestAReleaseThatIsScaledToZeroIsHeld(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.tool("helm", "install", "shop", shopChart(t, map[string]string{"templates/web.yaml": deploymentText}))
	s.rollOut(available)
	s.checkOnce(exitOK, "helm:shop")
	s.tool("kubectl", "scale", "deployment/web", "--replicas=0")
	s.tool("kubectl", "patch", "deployment/web", "--subresource=status", "--type=merge", "-p", `{"status": {"observedGeneration": 2}}`)
	assert.Contains(t, s.checkOnce(exitTimedOut, "helm:shop"), "/web wants no pods [AllIdle]")
}
