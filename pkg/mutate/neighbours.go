package mutate

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/netcheck"
)

// What a pod's other init containers are for, as far as its spec shows.

const vaultAgentInit = "vault-agent-init"

func isSidecar(c corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func isNativeProxy(c corev1.Container) bool { return isSidecar(c) && containers.IsProxy(c) }

// isRestoreWait knows Velero's init container. Volumes are restored only while
// it runs, and what the gate waits for may need them.
func isRestoreWait(c corev1.Container) bool {
	return c.Name == "restore-wait" || c.Name == "restic-wait"
}

// isInfrastructure knows the containers that other webhooks add. They need nothing that the app waits for.
func isInfrastructure(c corev1.Container) bool {
	return isMeshSetup(c) || containers.IsProxy(c) || isRestoreWait(c) || c.Name == vaultAgentInit || c.Name == "copy-vault-env" || c.Name == "copy-secret-init"
}

// isClient reports whether the container is likely to connect to where the app does. A sidecar may have the app's variables to serve it.
func isClient(c corev1.Container, app *corev1.Container, variables []string) bool {
	defines := slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return slices.Contains(variables, e.Name) }) || len(sourcesOf(&c, variables)) > 0
	return app != nil && c.Image != "" && c.Image == app.Image || defines && !isSidecar(c)
}

var networkWords = regexp.MustCompile(`proxy|envoy|mesh|vpn|tunnel|tailscale|wireguard|dns`)

func mayCarryTraffic(c corev1.Container) bool {
	return networkWords.MatchString(c.Name + " " + c.Image)
}

// redirectsToItself reports whether the pod may send traffic or DNS queries for other hosts to one of its own containers.
func redirectsToItself(pod *corev1.PodSpec) bool {
	changesRoutes := func(c corev1.Container) bool {
		s := c.SecurityContext
		return s != nil && !isInfrastructure(c) && !isOurs(&c, pod) &&
			(s.Privileged != nil && *s.Privileged || s.Capabilities != nil && slices.ContainsFunc(s.Capabilities.Add, allowsRouting))
	}
	return slices.ContainsFunc(pod.InitContainers, changesRoutes) ||
		pod.DNSConfig != nil && slices.ContainsFunc(pod.DNSConfig.Nameservers, netcheck.IsLoopback) ||
		slices.ContainsFunc(pod.HostAliases, func(alias corev1.HostAlias) bool { return netcheck.IsLoopback(alias.IP) })
}

func allowsRouting(c corev1.Capability) bool {
	return c == "NET_ADMIN" || c == "CAP_NET_ADMIN" || c == "ALL"
}
