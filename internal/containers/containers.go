// Package containers tells a pod's app from the containers beside it. It does no I/O.
package containers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const defaultAnnotation = "kubectl.kubernetes.io/default-container"

// The names that service meshes give their proxies.
const (
	IstioProxy   = "istio-proxy"
	LinkerdProxy = "linkerd-proxy"
	KumaProxy    = "kuma-sidecar"
	ConsulProxy  = "consul-dataplane"
)

// IsProxy reports whether a service mesh added the container.
func IsProxy(c corev1.Container) bool {
	return slices.Contains([]string{IstioProxy, LinkerdProxy, KumaProxy, ConsulProxy}, c.Name)
}

// Default returns the name of the container that a requirement without container= means, or "" if there is none.
// It is kubectl's choice, except that a mesh's proxy which has put itself first is passed over.
func Default(annotations map[string]string, all []corev1.Container) string {
	if len(all) == 0 {
		return ""
	}
	chosen := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == annotations[defaultAnnotation] })
	if chosen < 0 {
		chosen = slices.IndexFunc(all, func(c corev1.Container) bool { return !IsProxy(c) })
	}
	return all[max(chosen, 0)].Name
}

// Images returns the image of each container by its name, and that of the default container under "".
func Images(annotations map[string]string, all []corev1.Container) map[string]string {
	images := map[string]string{}
	for _, c := range all {
		images[c.Name] = c.Image
	}
	images[""] = images[Default(annotations, all)]
	return images
}
