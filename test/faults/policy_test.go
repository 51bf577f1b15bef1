//go:build faults && linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

var (
	policyRounds = flag.Int("policy-rounds", 3, "how many times a policy comes with its workload, with kubectl and with Helm")
	missedRounds = flag.Int("missed-rounds", 3, "how many races a pod with on-missed=refuse runs")
)

func readyPolicy(name, annotations, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: ready.io/v1alpha1, kind: ReadyPolicy, metadata: {name: %s, annotations: {%s}}, spec: {%s}}\n", name, annotations, spec)
}

func apply(x *fixture.Test, t *testing.T, manifest string) (string, error) {
	cmd := env.Command(t.Context(), "kubectl", "apply", "-f", "-", "--namespace", x.Namespace.Name)
	cmd.Stdin = strings.NewReader(manifest)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func withPolicies(t *testing.T) *fixture.Test {
	x := env.Test(t)
	x.Kubectl("label", "namespace", x.Namespace.Name, "ready.io/policies=enabled")
	return x
}

func TestAPolicyGatesTheWorkloadThatItComesWith(t *testing.T) {
	withChart(t)
	x := withPolicies(t)
	var pods []string
	for round := range 2 * *policyRounds {
		name := fmt.Sprint("app-", round)
		deployment := fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}}, "+
			"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %[2]q, args: [serve]}]}}}}\n", name, env.WorkloadImage)
		spec := "podSelector: {matchLabels: {app: " + name + "}}, requires: ['configmap:settings'], mode: scheduling"
		if round%2 == 0 {
			out, err := apply(x, t, readyPolicy(name, "", spec)+deployment)
			require.NoError(t, err, out)
			assert.NotContains(t, out, "Warning")
		} else {
			chart := filepath.Join(t.TempDir(), name)
			require.NoError(t, os.CopyFS(chart, fstest.MapFS{
				"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
				"templates/all.yaml": {Data: []byte(deployment + readyPolicy(name, `helm.sh/hook: "pre-install,pre-upgrade,pre-rollback"`, spec))},
			}))
			_, err := env.Run(t.Context(), "helm", "install", name, chart, "--namespace", x.Namespace.Name)
			require.NoError(t, err)
		}
		pods = append(pods, x.AwaitPodOf(name))
		x.AwaitPod(pods[round], fixture.Held("configmap:settings", "[NotFound]"))
	}
	assert.Contains(t, x.Kubectl("ready", "status", pods[0]), "from ReadyPolicy app-0")
	x.Create(fixture.ConfigMap("settings"))
	for _, pod := range pods {
		x.AwaitPod(pod, fixture.InPhase(corev1.PodRunning))
	}
}

func TestAPolicyKeepsToItsNamespaceAndItsRights(t *testing.T) {
	withChart(t)
	x, other := withPolicies(t), env.Test(t)
	for spec, cause := range map[string]string{
		"podSelector: {}, requires: ['servcie:db']":                                      `spec.requires[0]: unknown kind "servcie"; did you mean "service:db"?`,
		"podSelector: {}, requires: ['crd:a'], timeout: soon":                            "spec.timeout:",
		"podSelector: {matchExpressions: [{key: a, operator: No}]}, requires: ['crd:a']": "spec.podSelector",
		`podSelector: {}, requires: ['exec:"/workload"']`:                                "ready.io/app-access=enabled",
	} {
		out, err := apply(x, t, readyPolicy("bad", "", spec))
		require.Error(t, err, spec)
		assert.Contains(t, out, cause)
	}

	out, err := apply(x, t, readyPolicy("all", "", "podSelector: {}, requires: ['configmap:"+other.Namespace.Name+"/a'], timeout: 600, mode: scheduling"))
	require.NoError(t, err, out)
	out, err = apply(other, t, readyPolicy("idle", "", "podSelector: {}, requires: ['crd:never']"))
	require.NoError(t, err)
	assert.Contains(t, out, "no effect until its namespace is labelled")
	other.Kubectl("annotate", "serviceaccount", "default", names.Requires+"=crd:a")
	out, _ = env.Run(t.Context(), "kubectl", "ready", "doctor")
	assert.Regexp(t, `(?s)problem  policies: .*/idle.*warning  annotations: .*write a ReadyPolicy`, out)
	other.Create(env.Pod("free", nil))
	other.AwaitPod("free", fixture.SucceededFirstTime)
	other.Kubectl("delete", "readypolicy", "idle")

	x.Create(env.Pod("own", map[string]string{names.Requires: `["crd:never"]`, names.Timeout: "1h"}), env.Pod("setting-only", map[string]string{names.Timeout: "2h"}))
	held := x.AwaitPod("own", fixture.Held("crd:never", "[CrossNamespaceNotAllowed]"))
	assert.Equal(t, "1h", held.Annotations[names.Timeout])
	x.AwaitPod("setting-only", fixture.Held("[CrossNamespaceNotAllowed]"))

	out, err = apply(x, t, readyPolicy("all", "", "podSelector: {}, requires: ['configmap:changed']"))
	require.NoError(t, err, out)
	x.Create(env.Pod("later", nil))
	x.AwaitPod("later", fixture.Held("configmap:changed"))
	assert.Equal(t, held.Annotations[names.Requires], x.AwaitPod("own", fixture.Held()).Annotations[names.Requires])
}

// The hook has failurePolicy: Ignore. It is registered late, its pod starts late, or its pod is Ready and does not listen.
func TestNoPodMissesAMutationThatItRefusesToMiss(t *testing.T) {
	withChart(t)
	for round := range *missedRounds {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			t.Parallel()
			x := env.Test(t)
			race, err := fixture.DeafWebhook(t.Context(), x.Namespace)
			require.NoError(t, err)
			hook := &admissionv1.MutatingWebhookConfiguration{}
			require.NoError(t, env.Client.Get(t.Context(), client.ObjectKey{Name: x.Namespace.Name}, hook))
			require.NoError(t, x.Namespace.Change(t.Context(), hook, func() {
				hook.Webhooks[0].Rules[0].Resources, hook.Webhooks[0].FailurePolicy = []string{"pods"}, new(admissionv1.Ignore)
			}))
			mend := func() { require.NoError(t, race.Stages[0].Mend(t.Context())) }
			switch listen := mend; round % 3 {
			case 0:
				require.NoError(t, env.Client.Delete(t.Context(), hook))
				listen()
				mend = func() {
					x.Create(&admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: hook.Name}, Webhooks: hook.Webhooks})
				}
			case 1:
				x.Kubectl("scale", "deployment", fixture.WebhookServer, "--replicas=0")
				x.Kubectl("ready", "wait", "absent:pods/*")
				listen()
				mend = func() { x.Kubectl("scale", "deployment", fixture.WebhookServer, "--replicas=1") }
			}

			intercepted := func(name, option string) *corev1.Pod {
				pod := env.Pod(name, fixture.Requires(race.Requirements[0]+option, "scheduling"), "serve")
				pod.Labels["intercept"] = "true"
				return pod
			}
			unguarded := intercepted("unguarded", "")
			x.Create(unguarded, fixture.Deployment(intercepted("guarded", " on-missed=refuse")))
			assert.NotContains(t, unguarded.Labels, "admitted", "the race does not bite")
			x.AwaitEvent("FailedCreate guarded", "could miss its mutation")
			// Not a wait for anything: it puts the hook's coming anywhere among the controller's attempts.
			time.Sleep(rand.N(2 * time.Second))
			mend()

			x.Kubectl("ready", "wait", "deployment:guarded", "--timeout=2m")
			x.Await("the pods", func(ctx context.Context) error {
				pods, err := env.Clientset.CoreV1().Pods(x.Namespace.Name).List(ctx, metav1.ListOptions{LabelSelector: "app=guarded"})
				for _, pod := range pods.Items {
					assert.Equal(t, "true", pod.Labels["admitted"])
				}
				return err
			})
		})
	}
}
