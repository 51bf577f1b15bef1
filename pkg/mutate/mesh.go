package mutate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/pkg/requires"
)

// mesh says how a service mesh shows in a pod.
type mesh struct {
	name string
	// The names of its containers. setup redirects the pod's traffic to proxy;
	// validator takes its place when a CNI plugin has done so already.
	proxy, setup, validator string
	// cniAnnotation shows the plugin of a mesh that has no validator.
	cniAnnotation string
	redirectsDNS  bool
	// excludedPorts is the annotation that lists the ports which bypass the proxy.
	excludedPorts string
	// Labels or annotations, as KEY=VALUE, or KEY for any value. With optIn a pod
	// asks for the mesh. With optOut the gate is not behind a running proxy after all.
	optIn, optOut []string
}

var meshes = []mesh{{
	name: "Istio", proxy: containers.IstioProxy, setup: "istio-init", validator: "istio-validation",
	excludedPorts: "traffic.sidecar.istio.io/excludeOutboundPorts",
	optIn:         []string{"sidecar.istio.io/inject=true", "sidecar.istio.io/nativeSidecar=true", "istio.io/rev"},
	optOut:        []string{"sidecar.istio.io/inject=false", "sidecar.istio.io/nativeSidecar=false", "sidecar.istio.io/interceptionMode=NONE"},
}, {
	name: "Istio", optIn: []string{"istio.io/dataplane-mode=ambient"},
}, {
	name: "Linkerd", proxy: containers.LinkerdProxy, setup: "linkerd-init", validator: "linkerd-network-validator",
	excludedPorts: "config.linkerd.io/skip-outbound-ports",
	optIn:         []string{"linkerd.io/inject=enabled", "linkerd.io/inject=ingress"},
	optOut: []string{
		"config.linkerd.io/proxy-enable-native-sidecar=false",
		"config.beta.linkerd.io/proxy-enable-native-sidecar=false",
		"config.alpha.linkerd.io/proxy-enable-native-sidecar=false",
	},
}, {
	name: "Kuma", proxy: containers.KumaProxy, setup: "kuma-init", validator: "kuma-validation", redirectsDNS: true,
	excludedPorts: "traffic.kuma.io/exclude-outbound-ports",
	optIn:         []string{"kuma.io/sidecar-injection=enabled", "kuma.io/sidecar-injection=true"},
}, {
	name: "Consul", proxy: containers.ConsulProxy, setup: "consul-connect-inject-init",
	cniAnnotation: "consul.hashicorp.com/redirect-traffic-config",
	excludedPorts: "consul.hashicorp.com/transparent-proxy-exclude-outbound-ports",
	optIn:         []string{"consul.hashicorp.com/connect-inject=true"},
	optOut:        []string{"consul.hashicorp.com/transparent-proxy=false", "consul.hashicorp.com/enable-consul-dataplane-as-sidecar=false"},
}}

func isMeshSetup(c corev1.Container) bool {
	return slices.ContainsFunc(meshes, func(m mesh) bool { return named(m.setup)(c) || named(m.validator)(c) })
}

func redirectsFromThenOn(c corev1.Container) bool {
	return slices.ContainsFunc(meshes, func(m mesh) bool { return named(m.setup)(c) })
}

func named(name string) func(corev1.Container) bool {
	return func(c corev1.Container) bool { return name != "" && c.Name == name }
}

// meshWarnings names the checks that a mesh makes always fail, or always pass.
func meshWarnings(pod *corev1.PodTemplateSpec, before []corev1.Container, targets []target) (warnings []string) {
	// No mesh redirects the node's own traffic.
	if pod.Spec.HostNetwork {
		return nil
	}
	for _, m := range meshes {
		ordinary := slices.ContainsFunc(pod.Spec.Containers, named(m.proxy))
		redirected := slices.ContainsFunc(pod.Spec.InitContainers, named(m.validator)) ||
			pod.Annotations[m.cniAnnotation] != "" || slices.ContainsFunc(before, named(m.setup))
		proxied := !ordinary && !hasSetting(pod, m.optOut) && (slices.ContainsFunc(before, named(m.proxy)) || hasSetting(pod, m.optIn))
		for _, t := range targets {
			switch r := t.check; {
			case t.isLoopback(), r.Kind == requires.DNS && !m.redirectsDNS, listsPort(pod.Annotations[m.excludedPorts], t.port):
			case ordinary && redirected:
				warnings = append(warnings, fmt.Sprintf("%s cannot pass: %s redirects it to %s, which starts only after the gate; "+
					"make the proxy a native sidecar, or require service: instead", r.Redacted(), m.name, m.proxy))
			case proxied && r.Kind == requires.TCP:
				warnings = append(warnings, fmt.Sprintf("%s proves nothing behind %s's proxy, which accepts every connection; "+
					"require service: or an http(s) URL instead", r.Redacted(), m.name))
			}
		}
	}
	return warnings
}

// commandWarnings is apart because commands that have no position run after the mesh's set-up, whatever the order of webhooks.
func commandWarnings(pod *corev1.PodTemplateSpec, commands []requires.Requirement, later []corev1.Container) []string {
	proxy := slices.IndexFunc(pod.Spec.Containers, containers.IsProxy)
	if len(commands) == 0 || proxy < 0 || pod.Spec.HostNetwork || slices.ContainsFunc(later, redirectsFromThenOn) {
		return nil
	}
	return []string{fmt.Sprintf("exec: has no network, since its traffic is redirected to %s, which starts only after it; make the proxy a native sidecar",
		pod.Spec.Containers[proxy].Name)}
}

func hasSetting(pod *corev1.PodTemplateSpec, settings []string) bool {
	return slices.ContainsFunc(settings, func(setting string) bool {
		key, wanted, exact := strings.Cut(setting, "=")
		value := cmp.Or(pod.Labels[key], pod.Annotations[key])
		return value != "" && (!exact || value == wanted)
	})
}

// listsPort reads a list such as "25,5000-6000".
func listsPort(list, port string) bool {
	number := func(s string) int {
		n, _ := strconv.Atoi(strings.TrimSpace(s))
		return n
	}
	for item := range strings.SplitSeq(list, ",") {
		low, high, _ := strings.Cut(item, "-")
		if n := number(port); n > 0 && number(low) <= n && n <= number(cmp.Or(high, low)) {
			return true
		}
	}
	return false
}
