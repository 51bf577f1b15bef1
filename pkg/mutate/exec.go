package mutate

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

// ensureExec adds the container that runs the pod's commands after all others, or keeps it a copy of the app's.
func (p *patch) ensureExec(app *corev1.Container, args gateargs.Args) {
	verdictVolume, sharedVolume := p.ensureVolume(), p.ensureSharedVolume()
	last := len(p.spec.InitContainers) - 1
	if current := p.spec.InitContainers[last]; !podstate.IsExec(&current) {
		name := freeContainerName(p.spec, names.ExecContainer)
		appendTo(p, initContainersPath, &p.spec.InitContainers, newExec(name, app, verdictVolume, sharedVolume, args))
	} else if wanted := newExec(current.Name, app, verdictVolume, sharedVolume, args); !sameJSON(current, wanted) {
		p.remove(element(initContainersPath, last))
		p.set(element(initContainersPath, last), wanted)
	}
}

// newExec takes the app's resources whole, which adds nothing to the pod's: an init container's are reused.
func newExec(name string, app *corev1.Container, verdictVolume, sharedVolume string, args gateargs.Args) corev1.Container {
	return corev1.Container{
		Name:    name,
		Command: []string{path.Join(gateargs.SharedDir, gateargs.ProgramFile)},
		Args:    args.Encode(),
		VolumeMounts: slices.Concat([]corev1.VolumeMount{
			{Name: sharedVolume, MountPath: gateargs.SharedDir, ReadOnly: true},
			{Name: verdictVolume, MountPath: gateargs.ExecVerdictDir, ReadOnly: true},
		}, app.VolumeMounts),
		// Falling back on the log would put the command's output into the pod's status.
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		TerminationMessagePath:   corev1.TerminationMessagePathDefault,

		Image: app.Image, ImagePullPolicy: app.ImagePullPolicy, WorkingDir: app.WorkingDir,
		Env: app.Env, EnvFrom: app.EnvFrom, VolumeDevices: app.VolumeDevices,
		Resources: app.Resources, SecurityContext: app.SecurityContext,
	}
}

// sharedVolume finds the emptyDir by its use, since a volume of the user's may have its name.
func sharedVolume(pod *corev1.PodSpec) string {
	for _, c := range pod.InitContainers {
		at := slices.IndexFunc(c.VolumeMounts, isSharedMount)
		if at >= 0 && (podstate.IsExec(&c) || podstate.IsGate(&c, pod.Volumes)) {
			return c.VolumeMounts[at].Name
		}
	}
	return ""
}

func isSharedMount(m corev1.VolumeMount) bool { return m.MountPath == gateargs.SharedDir }

func (p *patch) ensureSharedVolume() string {
	if p.sharedVolume == "" {
		p.sharedVolume = freeVolumeName(p.spec, names.ExecContainer)
		appendTo(p, volumesPath, &p.spec.Volumes, corev1.Volume{Name: p.sharedVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	return p.sharedVolume
}

func (p *patch) removeExec() {
	p.removeInitContainers(func(_ int, c *corev1.Container) bool { return podstate.IsExec(c) })
}
