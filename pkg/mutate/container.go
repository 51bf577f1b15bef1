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

// restartedTimeout frees pods that have come to need each other, which would never start again after their node's reboot.
const restartedTimeout = 2 * time.Minute

func gateArgs(spec requires.Spec, restart corev1.RestartPolicy, defaultTimeout time.Duration) gateargs.Args {
	args := gateargs.Args{
		Timeout:        defaultTimeout,
		StartOnTimeout: spec.StartOnTimeout,
		KeepWaiting:    restart == corev1.RestartPolicyAlways || restart == "",
		StableFor:      spec.StableFor,
		Checks:         networkChecks(spec),
		HandOver:       len(commands(spec)) > 0,
		NoVerdict:      allInPod(spec),
	}
	if len(args.Checks) > 0 || args.HandOver {
		args.RestartedTimeout = restartedTimeout
	}
	if spec.HasTimeout {
		args.Timeout = spec.Timeout
	}
	return args
}

func allInPod(spec requires.Spec) bool {
	return !slices.ContainsFunc(spec.Requirements, func(r requires.Requirement) bool { return !r.InPod() })
}

// networkChecks are those that the gate makes.
func networkChecks(spec requires.Spec) []requires.Requirement {
	return slices.DeleteFunc(slices.Clone(spec.Requirements), func(r requires.Requirement) bool { return !r.InPod() || r.Kind == requires.Exec })
}

func commands(spec requires.Spec) []requires.Requirement {
	return slices.DeleteFunc(slices.Clone(spec.Requirements), func(r requires.Requirement) bool { return r.Kind != requires.Exec })
}

func (o Options) imageFor(checks []requires.Requirement) string {
	if slices.ContainsFunc(checks, requires.Requirement.NeedsDriver) {
		return o.ProtocolsImage
	}
	return o.Image
}

// programFor is the entrypoint of that image.
func programFor(checks []requires.Requirement) string {
	if slices.ContainsFunc(checks, requires.Requirement.NeedsDriver) {
		return "/gate-protocols"
	}
	return "/gate"
}

func newGate(pod *corev1.PodSpec, volume string, args gateargs.Args, o Options) corev1.Container {
	return corev1.Container{
		Name:            freeContainerName(pod, names.Container),
		Image:           o.imageFor(args.Checks),
		ImagePullPolicy: o.PullPolicy,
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
	return corev1.Volume{Name: freeVolumeName(pod, names.Container), VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{
			Path:     gateargs.VerdictFile,
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: podstate.VerdictField},
		}},
	}}}
}

func freeContainerName(pod *corev1.PodSpec, wanted string) string {
	return freeName(wanted, func(name string) bool {
		return slices.ContainsFunc(pod.InitContainers, named(name)) || slices.ContainsFunc(pod.Containers, named(name))
	})
}

func freeVolumeName(pod *corev1.PodSpec, wanted string) string {
	return freeName(wanted, func(name string) bool {
		return slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	})
}

func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		name = wanted + "-" + strconv.Itoa(n)
	}
	return name
}
