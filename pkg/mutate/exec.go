package mutate

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

var execProgram = path.Join(gateargs.SharedDir, gateargs.ProgramFile)

// ensureExec adds the container that runs the pod's commands, or keeps it in its place and a copy of the app's.
func (p *patch) ensureExec(l layout, args gateargs.Args) {
	app, wrapper := l.execNeeds.app, l.execNeeds.wrapper
	wanted := newExec(app, p.ensureVolume(), p.ensureSharedVolume())
	followed := follow(app.Env, app.EnvFrom)
	followed.restartIfStale(p.spec, args, wrapper.present(), app.VolumeMounts)
	p.ensureVolumes(followed.volumes)

	current := execOf(p.spec)
	if current == nil {
		wanted.Name = freeContainerName(p.spec, names.ExecContainer)
	} else {
		wanted.Name = current.Name
	}
	if wrapperOf(current).present() {
		keepWrapperOf(current, &wanted)
	}
	wrapper.setArgs(&wanted, args)
	followed.addTo(&wanted)

	if last := p.index(l.exec) - 1; sameJSON(p.spec.InitContainers[last], wanted) {
		p.removeInitContainers(func(i int, c *corev1.Container) bool { return i != last && podstate.IsExec(c) })
		return
	}
	p.removeInitContainers(func(_ int, c *corev1.Container) bool { return podstate.IsExec(c) && c.Name != wanted.Name })
	removeIf(p, initContainersPath, &p.spec.InitContainers, func(_ int, c *corev1.Container) bool { return podstate.IsExec(c) })
	insertAt(p, initContainersPath, &p.spec.InitContainers, p.index(l.exec), wanted)
}

// keepWrapperOf keeps what a webhook gave the container along with its wrapper. Some of its variables differ for each container.
func keepWrapperOf(current, wanted *corev1.Container) {
	wanted.Command, wanted.Args = current.Command, current.Args
	wanted.Env = merge(wanted.Env, current.Env, func(e corev1.EnvVar) string { return e.Name })
	wanted.VolumeMounts = merge(wanted.VolumeMounts, current.VolumeMounts, func(m corev1.VolumeMount) string { return path.Clean(m.MountPath) })
}

// execOf returns nil if the pod has no such container yet.
func execOf(pod *corev1.PodSpec) *corev1.Container {
	if at := slices.IndexFunc(pod.InitContainers, func(c corev1.Container) bool { return podstate.IsExec(&c) }); at >= 0 {
		return &pod.InitContainers[at]
	}
	return nil
}

// newExec takes the app's resources whole, which adds nothing to the pod's: an init container's are reused.
func newExec(app *corev1.Container, verdictVolume, sharedVolume string) corev1.Container {
	return corev1.Container{
		Command: []string{execProgram},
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
