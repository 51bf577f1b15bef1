package mutate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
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
		"consul appends":            {get, "migrate consul-connect-inject-init consul-dataplane* |", "", "do not wait for its checks: migrate;"},
		"kuma-init first":           {get, "kuma-init migrate seed kuma-sidecar* |", "", "do not wait for its checks: migrate, seed;"},
		"linkerd with CNI":          {"dns:db", "linkerd-network-validator linkerd-proxy* logs* | migrate", "", ""},
		"set-up after the proxy":    {get, "istio-proxy* istio-init | migrate", "", ""},
		"no network check":          {"crd:a", "| migrate consul-connect-inject-init consul-dataplane*", "", ""},
		"a later sidecar":           {get, "| migrate logs*", "", ""},
		"ordinary proxy":            {get, "logs* | migrate istio-init", "istio-proxy", ""},
		"velero":                    {"crd:a", "restore-wait | logs* migrate", "", ""},
		"velero before 1.10":        {"crd:a", "restic-wait | migrate", "", ""},
		"velero and a mesh":         {get, "restore-wait istio-init istio-proxy* | migrate", "", ""},
		"velero displaced":          {"crd:a", "vault-agent-init restore-wait | migrate", "", ""},
		"velero behind a redirect":  {get, "| linkerd-init restore-wait", "linkerd-proxy", ""},
		"loopback":                  {"tcp:127.0.0.1:5432", "fetch sql-proxy* seed logs* | migrate", "", "do not wait for its checks: fetch, seed;"},
		"loopback range":            {"tcp:127.8.0.1:5432", "vault-agent-init sql-proxy* |", "", ""},
		"loopback in IPv6":          {"https://[::1]/healthz", "vault-agent-init sql-proxy* |", "", ""},
		"localhost":                 {"http://user@LocalHost.:9090/", "vault-agent-init sql-proxy* |", "", ""},
		"not localhost":             {"tcp:localhost.example.com:80", "| vault-agent-init sql-proxy*", "", ""},
		"loopback is not in a mesh": {"tcp:localhost:5432", "istio-init sql-proxy* |", "istio-proxy", ""},
		"loopback and no sidecar":   {"tcp:localhost:5432", "| migrate", "", ""},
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
