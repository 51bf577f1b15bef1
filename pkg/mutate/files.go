package mutate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// addFiles copies the mounts that hold a check's files, whether it names them itself or through the app's variables.
func (f *fromApp) addFiles(pod *corev1.PodSpec, app *corev1.Container, r requires.Requirement, known literals) {
	for _, file := range netcheck.Files(r) {
		if problem := f.addFile(pod, app, file); problem != "" && !variable.In(file) {
			f.warnings = append(f.warnings, fmt.Sprintf("%s: %s %s", r.Redacted(), file, problem))
		}
	}
	resolved := known.resolve(r)
	files := netcheck.Files(resolved)
	for _, v := range netcheck.ClientVariables(r) {
		if v.IsPath && mayDefine(app, v.Name) {
			files = append(files, known.fillIn("$("+v.Name+")"))
		}
	}
	for _, file := range files {
		f.addFile(pod, app, file) // a message would show a variable's value, and the gate reports a file that is missing
	}
	_, url, _ := strings.Cut(resolved.Address, ":")
	_, _, isWholeURL := variable.Cut(url)
	f.mayNameFiles = f.mayNameFiles || r.NeedsDriver() && isWholeURL || slices.ContainsFunc(files, variable.In)
}

// addFile copies the mount that holds the file, or says why the gate will not find it.
func (f *fromApp) addFile(pod *corev1.PodSpec, app *corev1.Container, file string) (problem string) {
	mount := mountOf(app, file)
	switch {
	case !path.IsAbs(file):
		return "is not an absolute path, so the gate will not find it"
	case mount.Name == "" && isWithin(file, tokenPath):
		return "" // a template does not show this mount yet
	case mount.Name == "" || isWithin(gateargs.Dir, mount.MountPath):
		return "is on no volume of the container " + app.Name + ", and the gate cannot read the app's image; mount it, or check with exec:"
	}
	f.addMount(readOnly(mount))
	if volumeNamed(pod, mount.Name).EmptyDir == nil {
		return ""
	}
	f.scratch = append(f.scratch, mount.Name)
	if fillerOf(theirInitContainers(pod), 0, mount.Name, wrapper{}) < 0 {
		return "is on an emptyDir that no init container fills, so the pod will wait for ever unless a webhook adds one"
	}
	return ""
}

// addFilledVolumes copies every mount that may hold a file which only the pod will know of: those of Secrets, ConfigMaps and
// CSI drivers, and the emptyDirs that are filled by now. It leaves out tokens, claims and the node's folders.
func (f *fromApp) addFilledVolumes(pod *corev1.PodSpec, app *corev1.Container, before []corev1.Container) {
	if !f.mayNameFiles {
		return
	}
	filled := mountedVolumes(&corev1.PodSpec{InitContainers: before})
	for _, m := range app.VolumeMounts {
		v := volumeNamed(pod, m.Name)
		// The kubelet makes a folder of a subPath that is not there yet.
		isFilled := v.EmptyDir != nil && filled[m.Name] && m.SubPath == ""
		if (podstate.IsSource(v) || v.CSI != nil || isFilled) && m.SubPathExpr == "" && f.hasRoomFor(pod, m) {
			f.addMount(readOnly(m))
		}
	}
}

// gatePaths are those of the gate's image and of the container runtime, which no mount may hide.
var gatePaths = []string{"/gate", "/gate-protocols", gateargs.Dir, tokenPath, "/etc/hosts", corev1.TerminationMessagePathDefault}

// hasRoomFor allows for the runtime, which cannot create a mount point inside a read-only mount. The kubelet prepares those inside a Secret or ConfigMap.
func (f *fromApp) hasRoomFor(pod *corev1.PodSpec, m corev1.VolumeMount) bool {
	cannotHold := func(outer, inner corev1.VolumeMount) bool {
		return isWithin(inner.MountPath, outer.MountPath) && !podstate.IsSource(volumeNamed(pod, outer.Name))
	}
	return !slices.ContainsFunc(gatePaths, func(ours string) bool { return isWithin(ours, m.MountPath) || isWithin(m.MountPath, ours) }) &&
		!slices.ContainsFunc(f.mounts, func(other corev1.VolumeMount) bool { return cannotHold(other, m) || cannotHold(m, other) })
}

func (f *fromApp) addMount(mount corev1.VolumeMount) {
	if !slices.ContainsFunc(f.mounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
		f.mounts = append(f.mounts, mount)
	}
}

func readOnly(m corev1.VolumeMount) corev1.VolumeMount {
	return corev1.VolumeMount{Name: m.Name, MountPath: m.MountPath, SubPath: m.SubPath, SubPathExpr: m.SubPathExpr, ReadOnly: true}
}

// mountOf returns the innermost mount that holds the file, or the zero one.
func mountOf(c *corev1.Container, file string) (mount corev1.VolumeMount) {
	for _, m := range c.VolumeMounts {
		if isWithin(file, m.MountPath) && len(m.MountPath) > len(mount.MountPath) {
			mount = m
		}
	}
	return mount
}

func isWithin(file, folder string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(folder), "/")+"/")
}
