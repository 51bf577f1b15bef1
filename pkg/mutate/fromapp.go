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

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

// fromApp is the variables and mounts that the gate copies from the app container.
type fromApp struct {
	env     []corev1.EnvVar
	envFrom []corev1.EnvFromSource
	mounts  []corev1.VolumeMount
	wrapper wrapper // the app's, if the gate must run in it too
	// scratch are the emptyDirs that another init container must fill first.
	scratch []string
	// mayNameFiles is true if a value that only the pod will know may name a file.
	mayNameFiles bool
	warnings     []string
}

// The kubelet gives these to every container.
var serviceLink = regexp.MustCompile(`_SERVICE_(HOST|PORT)|_PORT(_\d+_|$)|^HOSTNAME$`)

// copyFromApp picks what the checks need. What it cannot find is only warned of: a later webhook may add it.
func copyFromApp(pod *corev1.PodTemplateSpec, app *corev1.Container, checks []requires.Requirement) (f fromApp) {
	if app == nil {
		return f
	}
	known := literalsOf(app.Env)
	var wanted []string
	for _, r := range checks {
		if containerOf(pod, r) != app.Name {
			continue
		}
		f.addFiles(&pod.Spec, app, r, known)
		for _, name := range netcheck.Variables(r) {
			wanted = append(wanted, name)
			if !mayDefine(app, name) && !serviceLink.MatchString(name) {
				f.warnings = append(f.warnings, fmt.Sprintf("%s: the container %s has no variable %s, so the pod will wait for ever unless a webhook adds it", r.Redacted(), app.Name, name))
			}
		}
		for _, v := range netcheck.ClientVariables(r) {
			wanted = append(wanted, v.Name)
		}
	}
	if w := appsWrapper(app, programFor(checks)); w.present() && len(wanted) > 0 {
		f.wrapper, wanted = w, append(wanted, f.addWrapperOf(app)...)
	}
	for _, mount := range f.mounts {
		wanted = append(wanted, variable.Names(mount.SubPathExpr)...)
	}
	f.addVariables(app, wanted)
	f.scratch = append(f.scratch, envFileVolumes(f.env)...)
	return f
}

func mayDefine(c *corev1.Container, name string) bool {
	return slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == name }) || len(sourcesOf(c, []string{name})) > 0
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
