package applied_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/query/set/applied"
)

func deployment(container string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, creationTimestamp: null}, status: {}, spec: {replicas: 2, strategy: {},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {hostNetwork: false,
  containers: [{name: app, imagePullPolicy: null, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5, memory: 1024Mi}}, ` + container + `}]}}}}`
}

func configMap(data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {" + data + "}}"
}

func secret(password string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + password + "}}"
}

// eachWay runs a test for each way in which kubectl creates and then updates.
func eachWay(t *testing.T, test func(u user, create, update string)) {
	t.Parallel()
	for name, verbs := range map[string][2]string{
		"client-side": {"apply", "apply"}, "server-side": {"apply --server-side", "apply --server-side"}, "replace": {"create", "replace"},
	} {
		t.Run(name, func(t *testing.T) {
			test(newUser(t), "kubectl "+verbs[0]+" --validate=false -f -", "kubectl "+verbs[1]+" --validate=false -f -")
		})
	}
}

func TestARefusedUpdateIsHeldUntilItIsApplied(t *testing.T) {
	eachWay(t, func(u user, create, update string) {
		u.run("kubectl create -f -", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s.example.com},
  spec: {group: %[1]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, u.namespace))
		u.run("kubectl wait --for=condition=Established crd/widgets." + u.namespace + ".example.com")
		u.webhook(registrationv1.Create, registrationv1.Update)
		const container = ".template.spec.containers[app]."
		with := func(word string) []string {
			return []string{
				deployment("image: 'web:" + word + "'"), configMap("mode: " + word), secret(word),
				"{apiVersion: " + u.namespace + ".example.com/v1, kind: Widget, metadata: {name: w}, spec: {parts: [{color: " + word + "}]}}",
			}
		}
		u.run(create, with("first")...)
		u.passesWithNoRequest(with("first")...)

		refused := with("banned")
		_, err := u.try(update, refused...)
		require.Error(u.t, err)
		image := "spec" + container + `image is "web:first", not "web:banned"`
		assert.Contains(u.t, u.isHeld(refused[0], image).Detail, "banned is against policy")
		u.reader().isHeld(refused[0], image)
		u.isHeld(refused[1], "data.mode differs")
		assert.NotRegexp(u.t, "banned|YmFubmVk|first|Zmlyc3Q", fmt.Sprint(u.isHeld(refused[2], "data.password differs")))
		u.isHeld(refused[3], "spec.parts[#0].color differs")
		u.isHeld(deployment("image: 'web:first', env: [{name: MODE, value: fast}]"), container+"env[MODE].value is missing")
		u.isHeld(deployment("image: 'web:first', args: [--fast]"), container+"args is missing")
		u.isHeld(configMap("mode: 1"), "data.mode differs")

		u.isHeld(with("second")[1], "data.mode differs")
		u.run(update, with("second")[:3]...)
		u.passesWithNoRequest(with("second")[:3]...)
	})
}

func TestARemovalThatWasNotAppliedIsHeld(t *testing.T) {
	eachWay(t, func(u user, create, update string) {
		u.run(create, deployment("image: web, args: [a, b], env: [{name: OLD, value: x}]"))
		u.isHeld(deployment("image: web, args: [a], env: [{name: OLD, value: x}]"), "args differs")
		without := deployment("image: web, args: [a, b]")
		if strings.Contains(create, "apply") { // a create leaves no trace of which fields were defaults
			u.isHeld(without, "env[OLD].value is still set")
		}
		u.passesWithNoRequest("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")
		u.run(update, without)
		u.passesWithNoRequest(without)
	})
}

func TestAWebhookThatRewritesImagesCausesNoBlock(t *testing.T) {
	for _, operation := range []registrationv1.OperationType{registrationv1.OperationAll, registrationv1.Create} {
		t.Run(string(operation), func(t *testing.T) {
			eachWay(t, func(u user, create, _ string) {
				u.webhook(operation)
				manifests := []string{
					deployment("image: 'docker.io/web:1'"),
					`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {tolerations: [{key: gpu, operator: Exists}], volumes: [{name: tmp, emptyDir: {}}],
  containers: [{name: app, image: 'docker.io/web:1', volumeMounts: [{name: tmp, mountPath: /a}, {name: tmp, mountPath: /b}]}]}}`,
				}
				u.run(create, manifests...)
				require.Equal(u.t, 2, strings.Count(u.run("kubectl get deployment,pod -owide -ojsonpath={..image}"), "mirror.example/hub/web:1"))
				for _, manifest := range manifests {
					assert.Zero(u.t, u.compare(manifest))
					assert.False(u.t, u.reader().compare(manifest).NotApplied)
					next := strings.ReplaceAll(manifest, "web:1", "web:2")
					u.isHeld(next, `not "docker.io/web:2"`)
					u.reader().isHeld(next, `not "docker.io/web:2"`)
				}
			})
		})
	}
}

func TestWhatOthersChangeAfterwardsCausesNoBlock(t *testing.T) {
	eachWay(t, func(u user, create, _ string) {
		hooks := `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: ` + u.namespace + `}, webhooks: [{name: a.example.com,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: Cg==, service: {namespace: a, name: a}},
  rules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [placeholders]}]}]}`
		manifests := []string{deployment("image: web"), hooks}
		u.run(create, manifests...)
		u.run("kubectl scale deployment/web --replicas=5")
		u.run("kubectl patch validatingwebhookconfiguration " + u.namespace + ` --field-manager=operator --type=json -p ` +
			`[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"Y2E="},{"op":"add","path":"/webhooks/0/rules/0/resources/0","value":"widgets"}]`)
		u.passesWithNoRequest(manifests...)
		u.isHeld(strings.Replace(hooks, "name: a}", "name: b}", 1), "clientConfig.service.name differs")
	})
}

func TestWhatCannotBeToldIsNotChecked(t *testing.T) {
	u := newUser(t)
	hook := u.webhook(registrationv1.OperationAll)
	autoscaler := `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	u.run("kubectl apply --server-side -f -", configMap("mode: slow, size: big"), autoscaler, deployment("image: 'web:1'"))
	u.reader().isNotChecked(configMap("mode: fast, size: big"), "the right to patch")
	u.isNotChecked(autoscaler, "another API version")
	u.isHeld(strings.Replace(autoscaler, "maxReplicas: 3", "maxReplicas: 4", 1), "spec.maxReplicas differs")

	u.run(`kubectl patch configmap settings -p {"data":{"size":"small"}}`)
	u.isNotChecked(configMap("mode: slow, size: big"), "kubectl-patch may have changed it")
	u.run("kubectl set image deployment/web app=web:2")
	out, _ := u.try("kubectl apply --server-side -f -", deployment("image: 'web:3'"))
	require.Contains(t, out, "conflict")
	u.isHeld(deployment("image: 'web:3'"), `is "web:2", not "web:3"`)

	hook.Close()
	_, _, err := u.tryCompare(configMap("mode: fast, size: small"))
	assert.ErrorContains(t, err, `failed calling webhook "policy.example.com"`)
}

func TestAChartsGeneratedValuesCauseNoBlock(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm3", "helm"} {
		t.Run(helm, func(t *testing.T) {
			u := newUser(t)
			chart := t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(chart, "templates", "all.yaml"), []byte(strings.Join([]string{
				configMap(`mode: {{ .Values.mode }}, id: {{ uuidv4 }}, at: {{ now | quote }}, ca: {{ (genCA "a" 1).Cert | quote }}`),
				secret("x{{ randAlphaNum 6 }}"),
				strings.Replace(deployment(`image: 'web:{{ .Values.mode }}', args: ['--key={{ randAlphaNum 24 }}']`),
					"template: {metadata: {", "template: {metadata: {annotations: {roll: x{{ randAlphaNum 5 }} }, ", 1),
			}, "\n---\n# a comment keeps Helm from taking this for JSON\n")), 0o600))
			render := func(mode string) map[string]string {
				byKind := map[string]string{}
				for _, document := range strings.Split(u.run(helm+" template shop "+chart+" --set=mode="+mode), "---\n# Source")[1:] {
					var object struct{ Kind string }
					require.NoError(t, yaml.Unmarshal([]byte("#"+document), &object))
					byKind[object.Kind] = "#" + document
				}
				require.Len(t, byKind, 3)
				return byKind
			}
			u.run(helm + " install shop " + chart + " --set=mode=slow")
			for _, manifest := range render("slow") {
				u.isNotChecked(manifest, "a chart may render it differently")
			}
			next := render("fast")
			u.isHeld(next["ConfigMap"], "data.mode differs")
			u.isHeld(next["Deployment"], `not "web:fast"`)
		})
	}
}

// A Service after a server-side apply, shortened.
const (
	sampleManifest = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"web"},"spec":{"ports":[{"port":80}],"selector":{"app":"web"}}}`
	sampleLive     = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"web","namespace":"a","managedFields":[{"manager":"kubectl","operation":"Apply",
"fieldsV1":{"f:spec":{"f:ports":{"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},"f:port":{}}},"f:selector":{}}}}]},"spec":{"clusterIP":"10.0.0.9",
"clusterIPs":["10.0.0.9"],"ports":[{"port":80,"protocol":"TCP","targetPort":80}],"selector":{"app":"web"},"type":"ClusterIP"},"status":{"loadBalancer":{}}}`
)

func FuzzCompare(f *testing.F) {
	f.Add(sampleManifest, sampleLive)
	f.Add(`{"spec":{"limits":{"cpu":"1e999999999"},"":[[],{"name":1}]},"metadata":7}`, strings.ReplaceAll(sampleLive, `k:{`, `k:[`))
	f.Fuzz(func(t *testing.T, manifest, live string) {
		finding, _ := applied.Compare(t.Context(), []byte(manifest), []byte(live), func(_ context.Context, object []byte) ([]byte, error) { return object, nil })
		assert.NotContains(t, fmt.Sprint(finding), "\n")
	})
}

// BenchmarkCompare is the usual case at its dearest: a matching Deployment with kubectl's annotation.
func BenchmarkCompare(b *testing.B) {
	manifest, err := yaml.YAMLToJSON([]byte(deployment("image: web, env: [{name: MODE, value: fast}]")))
	require.NoError(b, err)
	created := server.Create(b, server.Namespace(b), string(manifest))
	created.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(manifest)})
	live, err := created.MarshalJSON()
	require.NoError(b, err)
	for b.Loop() {
		finding, err := applied.Compare(b.Context(), manifest, live, nil)
		require.NoError(b, err)
		require.Zero(b, finding)
	}
}
