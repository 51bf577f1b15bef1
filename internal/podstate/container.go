package podstate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
)

// VerdictField is the downward-API path of the verdict annotation.
const VerdictField = "metadata.annotations['" + names.Verdict + "']"

// Container returns the pod's gate, or nil if it has none: the init container that reads the verdict.
// A name is not enough, since a user's own container may be called readygate, and the gate is then
// readygate-2. Nor is the image, which other webhooks rewrite to a mirror.
func Container(spec *corev1.PodSpec) *corev1.Container {
	for i := range spec.InitContainers {
		if IsGate(&spec.InitContainers[i], spec.Volumes) {
			return &spec.InitContainers[i]
		}
	}
	return nil
}

// IsGate reports whether an init container of a pod with these volumes is a gate.
func IsGate(c *corev1.Container, volumes []corev1.Volume) bool {
	if !strings.HasPrefix(c.Name, names.Container) {
		return false
	}
	for _, mount := range c.VolumeMounts {
		if mount.MountPath == gateargs.Dir {
			return slices.ContainsFunc(volumes, func(v corev1.Volume) bool {
				return v.Name == mount.Name && IsVerdictVolume(&v)
			})
		}
	}
	return false
}

// IsExec reports whether an init container is the one that runs the commands of exec:.
func IsExec(c *corev1.Container) bool {
	return strings.HasPrefix(c.Name, names.ExecContainer) &&
		slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == gateargs.ExecVerdictDir })
}

// IsVerdictVolume reports whether v is the volume that carries the verdict to the gate.
func IsVerdictVolume(v *corev1.Volume) bool {
	if !strings.HasPrefix(v.Name, names.Container) || v.DownwardAPI == nil {
		return false
	}
	return slices.ContainsFunc(v.DownwardAPI.Items, func(item corev1.DownwardAPIVolumeFile) bool {
		return item.Path == gateargs.VerdictFile && item.FieldRef != nil && item.FieldRef.FieldPath == VerdictField
	})
}

// IsSource reports whether a Secret or ConfigMap fills the volume. That of a service account's token does not count.
func IsSource(v *corev1.Volume) bool {
	isToken := func(p corev1.VolumeProjection) bool { return p.ServiceAccountToken != nil }
	return v.Secret != nil || v.ConfigMap != nil || v.Projected != nil && !slices.ContainsFunc(v.Projected.Sources, isToken)
}

func mountsSource(c *corev1.Container, volumes []corev1.Volume) bool {
	mounted := map[string]bool{}
	for _, m := range c.VolumeMounts {
		mounted[m.Name] = true
	}
	return slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return mounted[v.Name] && IsSource(&v) })
}
