package mutate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

// podWith builds a pod from container names. A name that ends in * is a native sidecar.
func podWith(requirements, inits, apps string) *corev1.Pod {
	pod := &corev1.Pod{}
	pod.Namespace, pod.Annotations = "shop", map[string]string{names.Requires: requirements}
	for word := range strings.FieldsSeq(inits) {
		c := corev1.Container{Name: strings.TrimSuffix(word, "*")}
		if c.Name != word {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	for name := range strings.FieldsSeq("app " + apps) {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: name})
	}
	return pod
}

// admit patches a pod, and checks that a second pass changes nothing and warns of the same.
func admit(t *testing.T, pod *corev1.Pod) (patched *corev1.Pod, warnings []string) {
	t.Helper()
	patched, warnings = pods.Inject(t, pod, options)
	_, again := pods.Inject(t, patched, options)
	require.Equal(t, warnings, again)
	return patched, warnings
}

func TestPosition(t *testing.T) {
	const get = "http://api/healthz"
	// In inits, | marks the gate's place.
	for name, c := range map[string]struct{ requires, inits, apps, warning string }{
		"consul appends":             {get, "migrate consul-connect-inject-init consul-dataplane* |", "", "do not wait for its checks: migrate;"},
		"kuma-init first":            {get, "kuma-init migrate seed kuma-sidecar* |", "", "do not wait for its checks: migrate, seed;"},
		"linkerd with CNI":           {"dns:db", "linkerd-network-validator linkerd-proxy* | logs* migrate", "", ""},
		"set-up after the proxy":     {get, "istio-proxy* istio-init | migrate", "", ""},
		"no network check":           {"crd:a", "| migrate consul-connect-inject-init consul-dataplane*", "", ""},
		"a later sidecar":            {get, "| migrate logs*", "", ""},
		"ordinary proxy":             {get, "| logs* migrate istio-init", "istio-proxy", ""},
		"a sidecar that is a client": {"tcp:db:5432", "| worker* migrate", "", ""},
		"one that may be the way":    {"tcp:db:5432", "logs* tailscale* | worker*", "", ""},
		"velero":                     {"crd:a", "restore-wait | logs* migrate", "", ""},
		"velero before 1.10":         {"crd:a", "restic-wait | migrate", "", ""},
		"velero and a mesh":          {get, "restore-wait istio-init istio-proxy* | migrate", "", ""},
		"velero displaced":           {"crd:a", "vault-agent-init restore-wait | migrate", "", ""},
		"velero behind a redirect":   {get, "| linkerd-init restore-wait", "linkerd-proxy", ""},
		"loopback":                   {"tcp:127.0.0.1:5432", "fetch sql-proxy* seed logs* | migrate", "", "do not wait for its checks: fetch, seed;"},
		"loopback range":             {"tcp:127.8.0.1:5432", "vault-agent-init sql-proxy* |", "", ""},
		"loopback in IPv6":           {"https://[::1]/healthz", "vault-agent-init sql-proxy* |", "", ""},
		"localhost":                  {"http://user@LocalHost.:9090/", "vault-agent-init sql-proxy* |", "", ""},
		"not localhost":              {"tcp:localhost.example.com:80", "| vault-agent-init sql-proxy*", "", ""},
		"loopback is not in a mesh":  {"tcp:localhost:5432", "istio-init sql-proxy* |", "istio-proxy", ""},
		"loopback and no sidecar":    {"tcp:localhost:5432", "| migrate", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod, warnings := admit(t, podWith(c.requires, strings.Replace(c.inits, "|", "", 1), c.apps))
			want := podWith("", strings.Replace(c.inits, "|", names.Container, 1), c.apps)
			assert.Equal(t, containerNames(&want.Spec), containerNames(&pod.Spec))
			pods.AssertWarning(t, c.warning, warnings)
		})
	}
}

func TestInitContainersAheadOfTheGateStillWaitForTheCluster(t *testing.T) {
	const inits = "migrate consul-connect-inject-init consul-dataplane*"
	mixed, _ := admit(t, podWith("job:seed http://api/healthz", inits, ""))
	assert.Len(t, mixed.Spec.SchedulingGates, 1)
	assert.Equal(t, names.Container, mixed.Spec.InitContainers[3].Name)
	networkOnly, _ := admit(t, podWith("http://api/healthz", inits, ""))
	assert.Empty(t, networkOnly.Spec.SchedulingGates)
}

func TestASidecarAheadOfTheGateStillWaitsForTheCluster(t *testing.T) {
	for inits, held := range map[string]bool{"sql-proxy*": true, "istio-init istio-proxy*": false} {
		pod, _ := admit(t, podWith("job:seed http://localhost/healthz", inits, ""))
		assert.Equal(t, held, len(pod.Spec.SchedulingGates) > 0, inits)
	}
}

func TestChecksAloneDoNotDependOnTheController(t *testing.T) {
	for requirements, alone := range map[string]bool{`tcp:db:5432 exec:"check"`: true, "tcp:db:5432 crd:a": false} {
		pod := podWith(requirements, "", "")
		pod.Annotations[names.Mode] = "scheduling"
		pod, _ = admit(t, pod)
		assert.Equal(t, alone, len(pod.Spec.SchedulingGates) == 0, requirements)
		for _, c := range pod.Spec.InitContainers {
			assert.Equal(t, alone, slices.Contains(c.Args, "--no-verdict"), requirements)
		}
	}
}

// withSpec merges YAML into the pod's spec. Each container's fields go to the one at the same index.
func withSpec(t *testing.T, pod *corev1.Pod, spec string) *corev1.Pod {
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &pod.Spec))
	return pod
}

func TestTheGateFollowsWhatItNeeds(t *testing.T) {
	const (
		secretAddress = "env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: address}}}]"
		fileAddress   = "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: A}}}]"
		mount         = "volumeMounts: [{name: v, mountPath: /v}]"
	)
	for name, c := range map[string]struct{ requires, inits, initFields, appFields, warning string }{
		"loopback in a variable":    {"tcp:$(A)", "fetch sql* |", "{}, {}", "env: [{name: H, value: localhost}, {name: A, value: '$(H):1'}]", "checks: fetch;"},
		"loopback in a URL":         {"postgres:$(A)", "sql* |", "{}", "env: [{name: A, value: 'postgres://app:$(P)@127.0.0.1/shop'}]", ""},
		"loopback in PGHOST":        {"postgres:$(A)", "sql* |", "{}", "env: [{name: A, value: 'postgres:///shop'}, {name: PGHOST, value: localhost}]", ""},
		"another host":              {"tcp:$(A)", "| sql*", "{}", "env: [{name: A, value: 'db:1'}]", ""},
		"a Service's variable":      {"tcp:$(DB_SERVICE_HOST):1", "| sql*", "{}", "", ""},
		"an address in a Secret":    {"tcp:$(A)", "fetch sql* | migrate", "{}, {}, {}", secretAddress, "checks: fetch;"},
		"which a migration has too": {"tcp:$(A)", "| migrate logs*", "{" + secretAddress + "}, {}", secretAddress, ""},
		"a sidecar that routes":     {"tcp:db:1", "way* |", "{securityContext: {capabilities: {add: [NET_ADMIN]}}}", "", ""},
		"fileKeyRef":                {"dns:$(A)", "write | migrate", "{" + mount + "}, {" + mount + ", " + fileAddress + "}", fileAddress, ""},
		"that no check reads":       {"dns:db", "| write", "{" + mount + "}", fileAddress, ""},
		"a file":                    {"https://web ca=/v/ca.crt", "write | migrate", "{" + mount + "}, {}", mount, ""},
		"a file of Vault's agent":   {"https://web ca=/v/ca.crt", "vault-agent-init | migrate", "{" + mount + "}, {" + mount + "}", mount, ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod, warnings := admit(t, withSpec(t, podWith(c.requires, strings.Replace(c.inits, "|", "", 1), ""),
				"{initContainers: ["+c.initFields+"], containers: [{"+c.appFields+"}], volumes: [{name: v, emptyDir: {}}]}"))
			assert.Equal(t, containerNames(&podWith("", strings.Replace(c.inits, "|", names.Container, 1), "").Spec), containerNames(&pod.Spec))
			pods.AssertWarning(t, c.warning, warnings)
		})
	}
}

func TestAChosenPosition(t *testing.T) {
	const inits = "fetch sql-proxy* migrate"
	for position, want := range map[string]string{
		"before:migrate":     "fetch sql-proxy readygate readygate-exec migrate",
		" After : fetch\n":   "fetch readygate readygate-exec sql-proxy migrate",
		"before:fetch":       "readygate readygate-exec fetch sql-proxy migrate",
		"after:migrate":      "fetch sql-proxy migrate readygate readygate-exec",
		"after:linkerd-init": "readygate fetch sql-proxy migrate readygate-exec",
	} {
		pod := podWith(`crd:a tcp:db:1 exec:"check"`, inits, "")
		moved, _ := admit(t, pod)
		for _, pod := range []*corev1.Pod{pod, moved} {
			pod.Annotations[names.Position] = position
			pod, warnings := admit(t, pod)
			assert.Equal(t, strings.Fields(want), pods.Names(pod.Spec.InitContainers), position)
			assert.Empty(t, warnings, position)
			assert.Empty(t, pod.Spec.SchedulingGates, position)
		}
	}
}

func TestAPositionThatCannotWorkNamesTheFix(t *testing.T) {
	const fromFile = "{initContainers: [{volumeMounts: [{name: v, mountPath: /v}]}], containers: [{env: [{name: A, valueFrom: {fileKeyRef: {volumeName: v}}}]}]}"
	for _, c := range []struct{ position, requires, inits, spec, mode, want string }{
		{"migrate", "crd:a", "migrate", "", "init", "write before:NAME or after:NAME"},
		{"befor:migrate", "crd:a", "migrate", "", "init", `did you mean "before"?`},
		{"before:migrat", "crd:a", "migrate", "", "init", `did you mean "migrate"?`},
		{"before:seed", "crd:a", "fetch migrate", "", "init", "name one of fetch, migrate"},
		{"before:app", "crd:a", "migrate", "", "init", "app is not an init container"},
		{"before:migrate", "crd:a", "", "", "init", "remove this annotation"},
		{"before:migrate", "crd:a", "migrate", "", "scheduling", "remove this annotation, or ready.io/mode"},
		{"before:sql", "tcp:localhost:1", "sql*", "", "init", "write after:sql"},
		{"after:istio-init", "http://web", "istio-init istio-proxy*", "", "init", "write after:istio-proxy"},
		{"before:write", `exec:"check"`, "write", fromFile, "init", "write after:write"},
	} {
		pod := withSpec(t, podWith(c.requires, c.inits, ""), c.spec)
		pod.Annotations[names.Position], pod.Annotations[names.Mode] = c.position, c.mode
		_, _, err := mutate.Patch(pods.Encode(t, pod), options)
		assert.ErrorContains(t, err, names.Position+": ", c.position)
		assert.ErrorContains(t, err, c.want, c.position)
	}
}
