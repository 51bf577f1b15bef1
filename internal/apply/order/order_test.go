package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/manifest"
)

const (
	onPods       = `rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]`
	onConfigMaps = `rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]`
	inMesh       = onPods + `, namespaceSelector: {matchLabels: {mesh: "on"}}`
)

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, rest)
}

func configMap(metadata string) string { return object("v1", "ConfigMap", metadata, "") }

func deployment(name, podSpec string) string {
	return object("apps/v1", "Deployment", "name: "+name, fmt.Sprintf("spec: {template: {metadata: {labels: {app: %s}}, spec: {containers: [{name: app}], %s}}}", name, podSpec))
}

// hooked is a configuration, a Service and a Deployment, all of one name.
func hooked(name, hook, podSpec string) string {
	return strings.Join([]string{
		object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "name: "+name,
			fmt.Sprintf("webhooks: [{name: %s.example.com, clientConfig: {service: {namespace: ns, name: %[1]s}}, %s}]", name, hook)),
		object("v1", "Service", "name: "+name, "spec: {selector: {app: "+name+"}}"),
		deployment(name, podSpec),
	}, "\n---\n")
}

func crd(kind, group, rest string) string {
	plural := strings.ToLower(kind) + "s"
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: "+plural+"."+group,
		fmt.Sprintf("spec: {group: %s, scope: Namespaced, names: {kind: %s, plural: %s}, versions: [{name: v1, served: true}, {name: v2, served: true}], %s}", group, kind, plural, rest))
}

func read(t testing.TB, documents ...string) []manifest.Object {
	objects, err := manifest.Objects(manifest.Stdin, strings.NewReader("---\n"+strings.Join(documents, "\n---\n")))
	require.NoError(t, err)
	return objects
}

var target = Target{Namespace: "ns", NamespaceLabels: map[string]labels.Set{"ns": {}, "meshed": {"mesh": "on"}}}

// waitsOf gives for each object its conditions, and the objects that it follows without one.
func waitsOf(plan *Plan) map[string][]string {
	waits := map[string][]string{}
	for _, s := range plan.Steps {
		waits[s.String()] = nil
		for _, d := range s.After {
			if d.Condition != nil {
				waits[s.String()] = append(waits[s.String()], d.Condition.Text)
			} else {
				waits[s.String()] = append(waits[s.String()], Names(d.Steps)...)
			}
		}
	}
	return waits
}

func TestWhatAnObjectWaitsFor(t *testing.T) {
	const works = "MutatingWebhookConfiguration h works"
	certificates := []string{
		crd("Certificate", "cert-manager.io", ""), crd("Issuer", "cert-manager.io", ""),
		object("cert-manager.io/v1", "Issuer", "name: i", ""),
		object("cert-manager.io/v1", "Certificate", "name: c", "spec: {secretName: tls, issuerRef: {name: i}}"),
		hooked("issuer", `rules: [{apiGroups: [cert-manager.io], apiVersions: [v1], operations: [CREATE], resources: ["*/*"]}]`, ""),
		hooked("h", onPods, "volumes: [{secret: {secretName: tls}}]"),
	}
	for name, c := range map[string]struct {
		documents []string
		want      map[string][]string
	}{
		"its namespace, and no other": {
			[]string{configMap("name: a"), configMap("name: b, namespace: other"), object("v1", "Namespace", "name: ns", "")},
			map[string][]string{"ConfigMap ns/a": {"Namespace ns"}, "ConfigMap other/b": nil, "Namespace ns": nil},
		},
		"its kind": {
			[]string{object("x.io/v1", "Widget", "name: w", ""), crd("Widget", "x.io", ""), object("y.io/v1", "Gadget", "name: g", "")},
			map[string][]string{"Widget ns/w": {"CRD widgets.x.io serves v1"}, "Gadget ns/g": {"the cluster serves Gadget in y.io/v1"}},
		},
		"an account, its bindings, and what the pods use": {
			[]string{
				deployment("d", "serviceAccountName: a, volumes: [{configMap: {name: used}}], imagePullSecrets: [{name: pull}]"),
				object("v1", "ServiceAccount", "name: a", ""), configMap("name: used"), configMap("name: unused"), object("v1", "Secret", "name: pull", ""),
				object("rbac.authorization.k8s.io/v1", "RoleBinding", "name: b", "roleRef: {kind: Role, name: r}, subjects: [{kind: ServiceAccount, name: a}]"),
				object("rbac.authorization.k8s.io/v1", "Role", "name: r", ""),
			},
			map[string][]string{"Deployment ns/d": {"ServiceAccount ns/a", "RoleBinding ns/b", "Role ns/r", "Secret ns/pull", "ConfigMap ns/used"}, "RoleBinding ns/b": {"Role ns/r"}},
		},
		"a hook on its pods, which the hook's own server is ahead of": {
			[]string{hooked("h", onPods, ""), deployment("d", ""), configMap("name: c")},
			map[string][]string{
				"Deployment ns/d": {works}, "Deployment ns/h": nil, "ConfigMap ns/c": nil,
				"MutatingWebhookConfiguration h": {"Deployment ns/h has a pod", "Service ns/h"},
			},
		},
		"a hook whose selectors choose it": {
			[]string{hooked("h", onConfigMaps+", objectSelector: {matchLabels: {a: b}}", ""), configMap("name: in, labels: {a: b}"), configMap("name: out")},
			map[string][]string{"ConfigMap ns/in": {works}, "ConfigMap ns/out": nil},
		},
		"the labels of a namespace, live or unknown": {
			[]string{hooked("h", inMesh, ""), deployment("d", ""), deployment("d, namespace: meshed", ""), deployment("d, namespace: unknown", "")},
			map[string][]string{"Deployment ns/d": nil, "Deployment meshed/d": {works}, "Deployment unknown/d": {works}},
		},
		"a hook that has no rules yet": {
			[]string{hooked("h", "rules: []", ""), object("y.io/v1", "Gadget", "name: g, namespace: meshed", ""), configMap("name: settings")},
			map[string][]string{"Gadget meshed/g": {"the cluster serves Gadget in y.io/v1", works}, "ConfigMap ns/settings": nil},
		},
		"a server is exempt from its own hook alone": {
			[]string{hooked("h", onPods, ""), hooked("other", onConfigMaps, "")},
			map[string][]string{"Deployment ns/other": {works}},
		},
		"the issuer of a server's certificate is exempt too": {
			certificates,
			map[string][]string{
				"Deployment ns/issuer": nil, "Deployment ns/h": {"Certificate ns/c"},
				"Certificate ns/c": {"Issuer ns/i", "CRD certificates.cert-manager.io serves v1", "MutatingWebhookConfiguration issuer works"},
			},
		},
		"its annotation": {
			[]string{configMap("name: a, annotations: {ready.io/apply-after: 'rbac:editor, configmap:b'}"), configMap("name: b")},
			map[string][]string{"ConfigMap ns/a": {"rbac:editor holds", "configmap:b holds"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := Of(read(t, c.documents...), target)
			require.NoError(t, err)
			got := waitsOf(plan)
			for name, want := range c.want {
				require.Contains(t, got, name)
				assert.ElementsMatch(t, want, got[name], name)
			}
		})
	}
}

func TestACustomResourceFollowsItsConverter(t *testing.T) {
	plan, err := Of(read(t, hooked("h", onConfigMaps, ""), object("x.io/v1", "Widget", "name: w", ""),
		crd("Widget", "x.io", "conversion: {webhook: {clientConfig: {service: {namespace: ns, name: h}}}}")), target)
	require.NoError(t, err)
	widget := plan.Steps[slices.IndexFunc(plan.Steps, func(s *Step) bool { return s.Kind == "Widget" })]
	assert.ElementsMatch(t, []string{"CustomResourceDefinition widgets.x.io", "Deployment ns/h", "Service ns/h"}, Names(widget.Prerequisites()))
}

func TestAHookIsCheckedFromItsCertificateOn(t *testing.T) {
	plan, err := Of(read(t, hooked("h", onConfigMaps, "volumes: [{secret: {secretName: tls}}]"), configMap("name: c"),
		object("cert-manager.io/v1", "Certificate", "name: c", "spec: {secretName: tls}")), target)
	require.NoError(t, err)
	var checked []string
	for _, r := range plan.Steps[len(plan.Steps)-1].After[0].Condition.Requirements {
		checked = append(checked, r.String())
	}
	assert.Equal(t, []string{"object:Certificate.cert-manager.io/ns/c", "deployment:ns/h", "webhook:h type=mutating"}, checked)
}

func TestHooksThatNoInstallRunsAreLeftOutAndListed(t *testing.T) {
	plan, err := Of(read(t, configMap("name: test, annotations: {helm.sh/hook: test}"), configMap("name: gone, annotations: {helm.sh/hook: pre-delete}"),
		configMap("name: early, annotations: {helm.sh/hook: pre-install}")), target)
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap ns/early"}, Names(plan.Steps))
	assert.Equal(t, []string{
		"left out: ConfigMap gone is a hook that no install runs (pre-delete)", "left out: ConfigMap test is a hook that no install runs (test)",
	}, plan.Notes)
}

func TestManifestsThatHaveNoOrder(t *testing.T) {
	after := func(name, text string) string {
		return configMap("name: " + name + ", annotations: {ready.io/apply-after: '" + text + "'}")
	}
	for says, documents := range map[string][]string{
		"Deployment ns/a waits until MutatingWebhookConfiguration b works":    {hooked("a", onPods, ""), hooked("b", onPods, "")},
		"ConfigMap ns/a waits until configmap:b holds (ready.io/apply-after)": {after("a", "configmap:b"), after("b", "configmap:a")},
		"does not serve version v3":                                           {crd("Widget", "x.io", ""), object("x.io/v3", "Widget", "name: w", "")},
		"give it a name":                                                      {configMap("generateName: a-")},
		"may not contain '/'":                                                 {configMap("name: a/b")},
		`did you mean "ready.io/apply-after"`:                                 {configMap("name: a, annotations: {ready.io/applyafter: 'crd:x'}")},
		"from the machine that applies":                                       {after("a", "tcp://db:5432")},
		"write it as text":                                                    {configMap("name: a, annotations: {ready.io/apply-after: [crd:x]}")},
		"only hooks":                                                          {configMap("name: a, annotations: {helm.sh/hook: test}")},
	} {
		_, err := Of(read(t, documents...), target)
		assert.ErrorContains(t, err, says)
	}
}

// Hook i intercepts the pods and ConfigMaps with the label hI. A server has only labels of earlier hooks and its own, so an order exists.
func TestEveryObjectFollowsEachHookThatMatchesItInAnyOrderOfInput(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		hooks := 1 + random.IntN(5)
		var documents []string
		want := map[string][]string{}
		labelled := func(name string, below int) (text string) {
			for i := range below {
				if random.IntN(2) == 0 {
					text += fmt.Sprintf("h%d: x, ", i)
					want[name] = append(want[name], fmt.Sprintf("MutatingWebhookConfiguration h%d works", i))
				}
			}
			return text
		}
		for i := range hooks {
			name := fmt.Sprint("h", i)
			rule := strings.Replace(onPods, "[pods]", "[pods, configmaps]", 1) + ", objectSelector: {matchLabels: {" + name + ": x}}"
			own := "labels: {" + labelled("Deployment ns/"+name, i) + name + ": x, app"
			documents = append(documents, strings.Replace(hooked(name, rule, ""), "labels: {app", own, 1))
		}
		for i := range 10 {
			documents = append(documents, configMap(fmt.Sprintf("name: c%d, labels: {%s}", i, labelled(fmt.Sprint("ConfigMap ns/c", i), hooks))))
		}
		objects := read(t, documents...)
		first, err := Of(objects, target)
		require.NoError(t, err, "seed %d", seed)
		for _, s := range first.Steps {
			if s.Kind != "MutatingWebhookConfiguration" {
				require.ElementsMatch(t, want[s.String()], waitsOf(first)[s.String()], "seed %d: %s", seed, s)
			}
			for _, earlier := range s.predecessors() {
				require.Less(t, earlier.Stage, s.Stage, "seed %d", seed)
			}
		}
		random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
		second, err := Of(objects, target)
		require.NoError(t, err)
		require.Equal(t, Names(first.Steps), Names(second.Steps), "seed %d", seed)
		require.Equal(t, waitsOf(first), waitsOf(second), "seed %d", seed)
	}
}
