package mutate

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// fromApp is the variables and mounts that the gate copies from the app container.
type fromApp struct {
	env      []corev1.EnvVar
	envFrom  []corev1.EnvFromSource
	mounts   []corev1.VolumeMount
	warnings []string
}

// The kubelet gives these to every container.
var serviceLink = regexp.MustCompile(`_SERVICE_(HOST|PORT)|_PORT(_\d+_|$)|^HOSTNAME$`)

// copyFromApp picks what the checks need. What it cannot find is only warned of: a later webhook may add it.
func copyFromApp(pod *corev1.PodSpec, app *corev1.Container, checks []requires.Requirement, before []corev1.Container) (f fromApp) {
	if app == nil {
		return f
	}
	var wanted []string
	for _, r := range checks {
		for _, file := range netcheck.Files(r) {
			if problem := f.addMount(pod, app, file, before); problem != "" {
				f.warnings = append(f.warnings, fmt.Sprintf("%s: %s %s", r.Redacted(), file, problem))
			}
		}
		for _, name := range netcheck.Variables(r) {
			wanted = append(wanted, name)
			defined := slices.ContainsFunc(app.Env, func(e corev1.EnvVar) bool { return e.Name == name })
			if !defined && len(sourcesOf(app, []string{name})) == 0 && !serviceLink.MatchString(name) {
				f.warnings = append(f.warnings, fmt.Sprintf("%s: the container %s has no variable %s, so the pod will wait for ever unless a webhook adds it", r.Redacted(), app.Name, name))
			}
		}
	}
	for _, mount := range f.mounts {
		wanted = append(wanted, variable.Names(mount.SubPathExpr)...)
	}
	f.addVariables(app, wanted)
	return f
}

// addVariables follows the kubelet, for which a value may refer to earlier variables and to those of envFrom.
func (f *fromApp) addVariables(app *corev1.Container, wanted []string) {
	for _, e := range slices.Backward(app.Env) {
		if !slices.Contains(wanted, e.Name) {
			continue
		}
		e = *e.DeepCopy()
		if from := e.ValueFrom; from != nil && from.ResourceFieldRef != nil {
			from.ResourceFieldRef.ContainerName = cmp.Or(from.ResourceFieldRef.ContainerName, app.Name)
		}
		f.env = slices.Insert(f.env, 0, e)
		// An optional key may be absent, and an earlier definition then counts.
		if !isOptional(e.ValueFrom) {
			wanted = slices.DeleteFunc(wanted, func(name string) bool { return name == e.Name })
		}
		wanted = append(wanted, variable.Names(e.Value)...)
	}
	f.envFrom = sourcesOf(app, wanted)
}

func isOptional(from *corev1.EnvVarSource) bool {
	return from != nil && (from.SecretKeyRef != nil && ptr.Deref(from.SecretKeyRef.Optional, false) ||
		from.ConfigMapKeyRef != nil && ptr.Deref(from.ConfigMapKeyRef.Optional, false))
}

// sourcesOf returns those that may hold one of the variables. Admission reads no Secret to see which does.
func sourcesOf(app *corev1.Container, variables []string) []corev1.EnvFromSource {
	return slices.DeleteFunc(slices.Clone(app.EnvFrom), func(source corev1.EnvFromSource) bool {
		return !slices.ContainsFunc(variables, func(name string) bool { return strings.HasPrefix(name, source.Prefix) })
	})
}

// addMount copies the innermost mount that holds the file, or says why the gate will not find it.
func (f *fromApp) addMount(pod *corev1.PodSpec, app *corev1.Container, file string, before []corev1.Container) (problem string) {
	var mount corev1.VolumeMount
	for _, m := range app.VolumeMounts {
		if isWithin(file, m.MountPath) && len(m.MountPath) > len(mount.MountPath) {
			mount = m
		}
	}
	switch {
	case !path.IsAbs(file):
		return "is not an absolute path, so the gate will not find it"
	case mount.Name == "" && isWithin(file, tokenPath):
		return "" // a template does not show this mount yet
	case mount.Name == "" || isWithin(gateargs.Dir, mount.MountPath):
		return "is on no volume of the container " + app.Name + ", and the gate cannot read the app's image; mount it, or check with exec:"
	}
	copied := corev1.VolumeMount{Name: mount.Name, MountPath: mount.MountPath, SubPath: mount.SubPath, SubPathExpr: mount.SubPathExpr, ReadOnly: true}
	if !slices.ContainsFunc(f.mounts, func(m corev1.VolumeMount) bool { return m.MountPath == copied.MountPath }) {
		f.mounts = append(f.mounts, copied)
	}
	isScratch := slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.EmptyDir != nil })
	if isScratch && !mountedVolumes(&corev1.PodSpec{InitContainers: before})[mount.Name] {
		return "is on an emptyDir that nothing fills before the gate starts; check with exec:, which runs after the other init containers"
	}
	return ""
}

func isWithin(file, folder string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(folder), "/")+"/")
}

// addTo adds them to a container, in place of what it has under the same names and paths.
func (f fromApp) addTo(c *corev1.Container) {
	c.Env = merge(c.Env, f.env, func(e corev1.EnvVar) string { return e.Name })
	c.EnvFrom = merge(c.EnvFrom, f.envFrom, func(source corev1.EnvFromSource) string { return source.String() })
	c.VolumeMounts = merge(c.VolumeMounts, f.mounts, func(m corev1.VolumeMount) string { return path.Clean(m.MountPath) })
}

// merge leaves current in its order if it has all that is wanted.
func merge[T any](current, wanted []T, key func(T) string) []T {
	var replaced, others []T
	for _, item := range current {
		if slices.ContainsFunc(wanted, func(w T) bool { return key(w) == key(item) }) {
			replaced = append(replaced, item)
		} else {
			others = append(others, item)
		}
	}
	if len(wanted) == 0 || sameJSON(replaced, wanted) {
		return current
	}
	return append(others, wanted...)
}
