package mutate

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/variable"
)

// source is a Secret or ConfigMap that a container takes variables from.
type source struct {
	secret bool
	name   string
}

func (s source) folder() string {
	if s.secret {
		return "secret/" + s.name
	}
	return "configmap/" + s.name
}

// volume is optional, so it never keeps the pod from starting. With no keys it has them all.
// Its name follows from its content, so a second pass finds it again.
func (s source) volume(keys []string) corev1.Volume {
	var items []corev1.KeyToPath
	for _, key := range keys {
		items = append(items, corev1.KeyToPath{Key: key, Path: key})
	}
	sum := sha256.Sum256(fmt.Append(nil, s.folder(), keys))
	v := corev1.Volume{Name: fmt.Sprintf("%s-%x", names.Container, sum[:5])}
	if s.secret {
		v.Secret = &corev1.SecretVolumeSource{SecretName: s.name, Items: items, Optional: new(true)}
	} else {
		v.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: s.name}, Items: items, Optional: new(true)}
	}
	return v
}

var sourceVolumeName = regexp.MustCompile(`^` + names.Container + `-[0-9a-f]{10}$`)

// following is what a container of ours needs to see later changes to its variables.
type following struct {
	env     []corev1.EnvVar
	mounts  []corev1.VolumeMount
	volumes []corev1.Volume
}

// follow returns nothing if no Secret or ConfigMap is behind the variables.
func follow(env []corev1.EnvVar, envFrom []corev1.EnvFromSource) (f following) {
	var definitions []gateargs.Definition
	keys, whole := map[source][]string{}, map[source]bool{}
	for _, from := range envFrom {
		if s := wholeSourceOf(from); s.name != "" {
			definitions = append(definitions, gateargs.Definition{Name: from.Prefix, Source: s.folder()})
			keys[s], whole[s] = nil, true
		}
	}
	for _, e := range env {
		d := gateargs.Definition{Name: e.Name}
		switch s, key := sourceOf(e.ValueFrom); {
		case s.name != "":
			d.Source, d.Key = s.folder(), key
			if !whole[s] {
				keys[s] = append(keys[s], key)
			}
		case len(keys) > 0 && variable.In(e.Value):
			d.Template = gateargs.TemplatePrefix + strconv.Itoa(len(f.env)+1)
			f.env = append(f.env, corev1.EnvVar{Name: d.Template, Value: unexpanded(e.Value)})
		}
		definitions = append(definitions, d)
	}
	if len(keys) == 0 {
		return following{}
	}
	f.env = append(f.env, corev1.EnvVar{Name: gateargs.DefinitionsVariable, Value: unexpanded(gateargs.EncodeDefinitions(definitions))})
	for _, s := range slices.SortedFunc(maps.Keys(keys), func(a, b source) int { return strings.Compare(a.folder(), b.folder()) }) {
		v := s.volume(slices.Compact(slices.Sorted(slices.Values(keys[s]))))
		f.volumes = append(f.volumes, v)
		f.mounts = append(f.mounts, corev1.VolumeMount{Name: v.Name, MountPath: path.Join(gateargs.SourcesDir, s.folder()), ReadOnly: true})
	}
	return f
}

// unexpanded returns the value that the kubelet expands to text.
func unexpanded(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func wholeSourceOf(from corev1.EnvFromSource) source {
	switch {
	case from.SecretRef != nil:
		return source{secret: true, name: from.SecretRef.Name}
	case from.ConfigMapRef != nil:
		return source{name: from.ConfigMapRef.Name}
	}
	return source{}
}

func sourceOf(from *corev1.EnvVarSource) (_ source, key string) {
	switch {
	case from != nil && from.SecretKeyRef != nil:
		return source{secret: true, name: from.SecretKeyRef.Name}, from.SecretKeyRef.Key
	case from != nil && from.ConfigMapKeyRef != nil:
		return source{name: from.ConfigMapKeyRef.Name}, from.ConfigMapKeyRef.Key
	}
	return source{}, ""
}

// restartPeriod is just long enough for the kubelet to forget a container's earlier exits, so back-off does not grow.
const restartPeriod = 11 * time.Minute

// restartIfStale has the container restart now and then if that is its only way to new values, as it would be the app's:
// a wrapper fetches them once, and the kubelet never updates a subPath. A wait that ends by itself is left to do so.
func (f *following) restartIfStale(pod *corev1.PodSpec, args gateargs.Args, wrapped bool, mounts []corev1.VolumeMount) {
	isStale := func(m corev1.VolumeMount) bool {
		return m.SubPath+m.SubPathExpr != "" && podstate.IsSource(volumeNamed(pod, m.Name))
	}
	endless := args.KeepWaiting && (args.Timeout == 0 || !args.StartOnTimeout)
	if len(args.Checks) > 0 && endless && (wrapped || slices.ContainsFunc(mounts, isStale)) {
		// The Warning of a time-out must come first.
		f.env = append(f.env, corev1.EnvVar{Name: gateargs.RestartVariable, Value: max(restartPeriod, args.Timeout+time.Minute).String()})
	}
}

// addTo replaces what an earlier pass gave the container.
func (f following) addTo(c *corev1.Container) {
	c.Env = append(slices.DeleteFunc(slices.Clone(c.Env), isFollowingVariable), f.env...)
	c.VolumeMounts = append(slices.DeleteFunc(slices.Clone(c.VolumeMounts), func(m corev1.VolumeMount) bool {
		return isWithin(m.MountPath, gateargs.SourcesDir)
	}), f.mounts...)
}

func isFollowingVariable(e corev1.EnvVar) bool {
	return e.Name == gateargs.DefinitionsVariable || e.Name == gateargs.RestartVariable || strings.HasPrefix(e.Name, gateargs.TemplatePrefix)
}

func (p *patch) ensureVolumes(volumes []corev1.Volume) {
	present := map[string]bool{}
	for _, v := range p.spec.Volumes {
		present[v.Name] = true
	}
	for _, v := range volumes {
		if !present[v.Name] {
			appendTo(p, volumesPath, &p.spec.Volumes, v)
		}
	}
}

// volumeNamed returns an empty volume if there is none, as for a StatefulSet's claim.
func volumeNamed(pod *corev1.PodSpec, name string) *corev1.Volume {
	if at := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == name }); at >= 0 {
		return &pod.Volumes[at]
	}
	return &corev1.Volume{}
}
