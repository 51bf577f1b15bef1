package mutate

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

// Kubernetes mounts a token here in every container that has nothing at this path.
const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

func gateArgs(spec requires.Spec, restart corev1.RestartPolicy, defaultTimeout time.Duration) gateargs.Args {
	args := gateargs.Args{
		Timeout:        defaultTimeout,
		StartOnTimeout: spec.StartOnTimeout,
		KeepWaiting:    restart == corev1.RestartPolicyAlways || restart == "",
		StableFor:      spec.StableFor,
		Checks:         inPodChecks(spec),
	}
	if spec.HasTimeout {
		args.Timeout = spec.Timeout
	}
	return args
}

func inPodChecks(spec requires.Spec) []requires.Requirement {
	return slices.DeleteFunc(slices.Clone(spec.Requirements), func(r requires.Requirement) bool { return !r.InPod() })
}

func newGate(pod *corev1.PodSpec, volume string, args gateargs.Args, o Options) corev1.Container {
	name := freeName(func(name string) bool {
		return slices.ContainsFunc(pod.InitContainers, named(name)) || slices.ContainsFunc(pod.Containers, named(name))
	})
	return corev1.Container{
		Name:            name,
		Image:           o.Image,
		ImagePullPolicy: o.PullPolicy,
		Args:            args.Encode(),
		Resources:       gateResources(corev1.ResourceRequirements{}, pod.Containers),
		SecurityContext: securityContext(pod),
		VolumeMounts: []corev1.VolumeMount{
			{Name: volume, MountPath: gateargs.Dir, ReadOnly: true},
			// An emptyDir would do, but would stop kubectl drain and the cluster autoscaler.
			{Name: volume, MountPath: tokenPath, ReadOnly: true},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func newVolume(pod *corev1.PodSpec) corev1.Volume {
	name := freeName(func(name string) bool {
		return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	})
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{
			Path:     gateargs.VerdictFile,
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: podstate.VerdictField},
		}},
	}}}
}

func freeName(taken func(string) bool) string {
	name := names.Container
	for n := 2; taken(name); n++ {
		name = names.Container + "-" + strconv.Itoa(n)
	}
	return name
}
