//go:build faults && linux

package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestInstallThroughHelmTemplate(t *testing.T) {
	withOwnInstall(t)
	shell(t, "kubectl create namespace readygate-system --dry-run=client -o yaml | kubectl apply -f -")
	testManifests(t, "helm template readygate charts/readygate -n readygate-system --set verify.enabled=false")
}

func TestInstallFromTheKustomizeBase(t *testing.T) {
	withOwnInstall(t)
	testManifests(t, "kubectl kustomize config/webhook")
}

func testManifests(t *testing.T, render string) {
	t.Cleanup(func() {
		assert.NoError(t, tryShell(context.WithoutCancel(t.Context()), render+" | kubectl delete --ignore-not-found -f -"))
	})
	shell(t, render+" | kubectl apply -f -")
	kubectl(t, "ready", "doctor", "--wait")
	runMainJob(t)
}

func TestInstallOnTheHostNetwork(t *testing.T) {
	withOwnInstall(t)
	// The one node has room for one replica's ports.
	helm(t, "install", "--create-namespace", "--set=hostNetwork=true,replicas=1,ports.webhook=19443,ports.http=18080")
	replica := awaitReplicas(t, 1)[0]
	assert.Equal(t, replica.Status.HostIP, replica.Status.PodIP)
	runMainJob(t)
}

// runMainJob has a pod of each mode wait for a CRD, and for a permission that it then uses.
func runMainJob(t *testing.T) {
	t.Helper()
	x := env.Test(t)
	binding, err := fixture.LateBinding(t.Context(), x.Namespace)
	require.NoError(t, err)
	crd, err := fixture.LateCRD(t.Context(), x.Namespace)
	require.NoError(t, err)
	for _, mode := range fixture.Modes {
		x.Create(binding.Pod(env, mode, fixture.Requires(binding.Requirements[0]+","+crd.Requirements[0], mode)))
	}
	for _, stage := range slices.Concat(crd.Stages, binding.Stages) {
		heldInBothModes(x, "["+stage.Reasons[0]+"]")
		require.NoError(t, stage.Mend(t.Context()))
	}
	succeedInBothModes(x)
}

func TestAGateImageThatCannotBePulledIsNamed(t *testing.T) {
	withOwnInstall(t)
	helm(t, "install", "--create-namespace", "--set=image.gate.repository=readygate/missing,image.pullPolicy=Never")
	x := env.Test(t)
	x.Create(fixture.ConfigMap("settings"), env.Pod("app", fixture.Requires("configmap:settings", "init")))
	x.AwaitEvent("The gate cannot run", "readygate/missing")
	assert.Regexp(t, `app +init +GateNotRunning`, x.Kubectl("ready", "status"))
	_, err := env.Run(t.Context(), "kubectl", "ready", "doctor")
	assert.ErrorContains(t, err, "the gate cannot run in")
	_, err = env.Helm(t.Context(), "test", "--timeout=10s")
	assert.Error(t, err)
	test, err := env.Clientset.CoreV1().Pods(fixture.ReleaseNamespace).Get(t.Context(), "readygate-test", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "GateNotRunning", fixture.Condition(test).Reason)
}

func TestUninstallLeavesOnlyWhatTheDocsName(t *testing.T) {
	withOwnInstall(t)
	helm(t, "install", "--create-namespace")
	helm(t, "test")
	x := env.Test(t)
	holdInBothModes(x, "configmap:never", "[NotFound]")

	helm(t, "uninstall")

	left := []string{
		"CustomResourceDefinition `clusterreadypolicies.ready.io`",
		"CustomResourceDefinition `readypolicies.ready.io`", "CustomResourceDefinition `readyrecords.ready.io`",
		"Lease `readygate`", "Pod `readygate-test`",
	}
	awaitLeftovers(t, left)
	for _, object := range left {
		assert.Contains(t, readDoc(t, "operations/install.md"), "| "+object+" |")
	}

	heldInBothModes(x, "[Uninstalled]", "kubectl ready release")
	x.AwaitLog("init", names.Container, "[Uninstalled]")
	x.AwaitEvent("Uninstalled", "kubectl ready release")
	assert.NotContains(t, x.Kubectl("ready", "status", "scheduling"), "NotFound")
	kubectl(t, "ready", "release", "--all", "-A")
	succeedInBothModes(x)

	for _, sweep := range []string{
		"kubectl delete secret,lease,job,pod -n readygate-system -l app.kubernetes.io/name=readygate",
		"kubectl delete crd clusterreadypolicies.ready.io readypolicies.ready.io readyrecords.ready.io",
	} {
		assert.Contains(t, readDoc(t, "operations/install.md"), sweep)
		shell(t, sweep)
	}
	awaitLeftovers(t, nil)
}

// awaitLeftovers looks through every resource for objects that are in readygate's namespace or bear its name.
func awaitLeftovers(t *testing.T, want []string) {
	t.Helper()
	served, err := env.Clientset.Discovery().ServerPreferredResources()
	require.NoError(t, err)
	config := rest.CopyConfig(env.Config)
	config.WarningHandler = rest.NoWarnings{}
	reader, err := metadata.NewForConfig(config)
	require.NoError(t, err)

	await(t, "garbage collection", func(ctx context.Context) error {
		var found []string
		for _, group := range served {
			version, _ := schema.ParseGroupVersion(group.GroupVersion)
			for _, resource := range group.APIResources {
				if !slices.Contains(resource.Verbs, "watch") || resource.Kind == "Event" || resource.Kind == "Namespace" ||
					strings.HasSuffix(version.Group, ".example.com") {
					continue
				}
				list, err := reader.Resource(version.WithResource(resource.Name)).List(ctx, metav1.ListOptions{})
				if err != nil {
					return err
				}
				for _, object := range list.Items {
					if isOurs(object.ObjectMeta) {
						found = append(found, fmt.Sprintf("%s `%s`", resource.Kind, object.Name))
					}
				}
			}
		}
		if slices.Sort(found); !slices.Equal(found, want) {
			return fmt.Errorf("found %q, want %q", found, want)
		}
		return nil
	})
}

func isOurs(object metav1.ObjectMeta) bool {
	if object.Namespace == fixture.ReleaseNamespace {
		return object.Name != "default" && object.Name != "kube-root-ca.crt"
	}
	ofAFixture := strings.Contains(object.Name, "readygate-test-")
	return object.Labels["app.kubernetes.io/name"] == "readygate" || strings.HasPrefix(object.Name, "readygate") && !ofAFixture
}
