package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Wrap changes a pod as the webhook of Bank-Vaults does. Each container with a variable whose value starts with "vault:" runs
// inside the wrapper, which copier puts in /vault before any other container starts.
func Wrap(pod *corev1.Pod, copier corev1.Container, wrapper []string, entrypoint func(image string) string) {
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "vault-env" }) {
		return
	}
	mount := corev1.VolumeMount{Name: "vault-env", MountPath: "/vault/"}
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			c := &list[i]
			if !slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return strings.HasPrefix(e.Value, "vault:") }) {
				continue
			}
			if len(c.Command) == 0 {
				c.Command = []string{entrypoint(c.Image)}
			}
			c.Command, c.Args = wrapper, slices.Concat(c.Command, c.Args)
			c.VolumeMounts = append(c.VolumeMounts, mount)
			c.Env = append(c.Env, corev1.EnvVar{Name: "VAULT_ADDR", Value: "https://vault:8200"})
		}
	}
	copier.Name, copier.VolumeMounts = "copy-vault-env", []corev1.VolumeMount{mount}
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, copier)
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
}
