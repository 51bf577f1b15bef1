package mutate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/pkg/requires"
)

// sources are the Secrets and ConfigMaps without which the kubelet cannot start the gate.
type sources struct{ secrets, configMaps []string }

// blocksGate returns the first requirement that is, or makes, one of the pod's
// sources, or -1. An unknown namespace may be any.
func blocksGate(requirements []requires.Requirement, namespace string, pod *corev1.PodSpec, before []corev1.Container) int {
	var s sources
	s.addVolumes(pod)
	for i := range before {
		s.addVariables(&before[i])
	}
	return slices.IndexFunc(requirements, func(r requires.Requirement) bool {
		if r.Namespace != "" && namespace != "" && r.Namespace != namespace {
			return false
		}
		// An ExternalSecret or SealedSecret gives its name to its Secret. A
		// Certificate names its Secret in its spec, which admission does not read.
		return (r.Kind == requires.Secret || r.Kind == requires.Object) && slices.Contains(s.secrets, r.Name) ||
			(r.Kind == requires.ConfigMap || r.Kind == requires.Object) && slices.Contains(s.configMaps, r.Name) ||
			r.Kind == requires.Certificate && len(s.secrets) > 0
	})
}

// awaitsOwnClaim is true of a pod that may have to be scheduled before its claim is bound.
func awaitsOwnClaim(requirements []requires.Requirement, pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && slices.ContainsFunc(requirements, func(r requires.Requirement) bool {
			return r.Kind == requires.Object && !r.Test.Exists && r.Name == v.PersistentVolumeClaim.ClaimName
		})
	})
}

func (s *sources) addVolumes(pod *corev1.PodSpec) {
	// What an earlier pass gave our own containers must not sway this one.
	mounted := mountedVolumes(&corev1.PodSpec{InitContainers: theirInitContainers(pod), Containers: pod.Containers})
	for _, v := range pod.Volumes {
		switch {
		// The kubelet skips a volume that no container mounts.
		case !mounted[v.Name], strings.HasPrefix(v.Name, "kube-api-access-"):
		case v.Secret != nil:
			s.addSecret(v.Secret.SecretName, v.Secret.Optional)
		case v.ConfigMap != nil:
			s.addConfigMap(v.ConfigMap.Name, v.ConfigMap.Optional)
		case v.Projected != nil:
			for _, p := range v.Projected.Sources {
				if p.Secret != nil {
					s.addSecret(p.Secret.Name, p.Secret.Optional)
				}
				if p.ConfigMap != nil {
					s.addConfigMap(p.ConfigMap.Name, p.ConfigMap.Optional)
				}
			}
		}
	}
}

func (s *sources) addVariables(c *corev1.Container) {
	for _, from := range c.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			s.addSecret(ref.Name, ref.Optional)
		}
		if ref := from.ConfigMapRef; ref != nil {
			s.addConfigMap(ref.Name, ref.Optional)
		}
	}
	for _, variable := range c.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			s.addSecret(from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		case from.ConfigMapKeyRef != nil:
			s.addConfigMap(from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		}
	}
}

func (s *sources) addSecret(name string, optional *bool) {
	if optional == nil || !*optional {
		s.secrets = append(s.secrets, name)
	}
}

func (s *sources) addConfigMap(name string, optional *bool) {
	if (optional == nil || !*optional) && name != "kube-root-ca.crt" {
		s.configMaps = append(s.configMaps, name)
	}
}

func mountedVolumes(pod *corev1.PodSpec) map[string]bool {
	mounted := map[string]bool{}
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, m := range c.VolumeMounts {
			mounted[m.Name] = true
		}
	}
	return mounted
}
