package mutate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

var (
	// meshSetup names the init containers that send a pod's traffic to a mesh's proxy.
	meshSetup = []string{
		"istio-init", "istio-validation",
		"linkerd-init", "linkerd-network-validator",
		"kuma-init", "kuma-validation",
		"consul-connect-inject-init",
	}
	meshProxies = []string{"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane"}
)

// position returns the gate's index among the pod's other init containers.
//
// It is first, unless its checks need the network that the leading native
// sidecars provide. It never lands between a mesh's set-up and its proxy,
// where traffic is redirected to a port on which nothing listens yet.
func position(inits, apps []corev1.Container, inPodChecks bool) int {
	if !inPodChecks {
		return 0
	}
	proxyStartsLate := slices.ContainsFunc(apps, func(c corev1.Container) bool { return slices.Contains(meshProxies, c.Name) })
	at, redirected := 0, false
	for i, c := range inits {
		switch {
		case c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways:
			redirected = redirected && !slices.Contains(meshProxies, c.Name)
			if !redirected {
				at = i + 1
			}
		case slices.Contains(meshSetup, c.Name) && !proxyStartsLate:
			redirected = true
		default:
			return at
		}
	}
	return at
}
