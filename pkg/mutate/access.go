package mutate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// usesApp reports whether a check takes a variable, a file or the image of the app's.
func usesApp(r requires.Requirement) bool {
	return r.Kind == requires.Exec || r.InPod() && len(netcheck.Variables(r))+len(netcheck.Files(r)) > 0
}

// DependsOnAppAccess reports whether Options.AllowAppAccess can make a difference to a pod with these requirements.
func DependsOnAppAccess(spec requires.Spec) bool {
	return slices.ContainsFunc(spec.Requirements, func(r requires.Requirement) bool {
		return usesApp(r) || r.InPod() && len(netcheck.ClientVariables(r)) > 0
	})
}

// Permit returns an error if this installation cannot, or may not, do what the plan says.
func (o Options) Permit(plan Plan) error {
	for _, r := range plan.Spec.Requirements {
		switch {
		case usesApp(r) && !o.AllowAppAccess:
			return refusal("%s uses the app's variables, files or image, which is not allowed in this namespace; an administrator can allow it with: %s",
				sanitize.Clip(r.Redacted(), 200), cmp.Or(o.AllowAppAccessCommand, "the chart value allowAppAccess"))
		case r.NeedsDriver() && o.ProtocolsImage == "":
			return refusal("%s needs the gate-protocols image, and the injector has no --protocols-image", r.Redacted())
		}
	}
	return nil
}

func refusal(format string, args ...any) error {
	return &requires.Error{Annotation: names.Requires, Message: fmt.Sprintf(format, args...)}
}

func containerOf(pod *corev1.PodTemplateSpec, r requires.Requirement) string {
	return cmp.Or(r.Container, containers.Default(pod.Annotations, pod.Spec.Containers))
}

// clientOf returns the container of the first check whose usual client reads variables by itself, or nil.
func clientOf(pod *corev1.PodTemplateSpec, checks []requires.Requirement) *corev1.Container {
	for _, r := range checks {
		at := slices.IndexFunc(pod.Spec.Containers, named(containerOf(pod, r)))
		if at >= 0 && len(netcheck.ClientVariables(r)) > 0 {
			return &pod.Spec.Containers[at]
		}
	}
	return nil
}

// appOf returns the container whose variables or files the checks use, or nil if they use none or the pod has no container yet.
// They run in one container of ours, so they cannot use two.
func appOf(pod *corev1.PodTemplateSpec, checks []requires.Requirement) (app *corev1.Container, err error) {
	all := pod.Spec.Containers
	if len(all) == 0 {
		return nil, nil
	}
	for _, r := range checks {
		at := slices.IndexFunc(all, named(containerOf(pod, r)))
		switch {
		case at < 0:
			var known []string
			for _, c := range all {
				known = append(known, c.Name)
			}
			return nil, refusal("%s: the pod has no such container; it has %s", r.Redacted(), strings.Join(known, ", "))
		case !usesApp(r):
		case app != nil && app != &all[at]:
			return nil, refusal("%s uses the container %s, and an earlier check uses %s; a pod's network checks can use only one, and so can its commands",
				r.Redacted(), all[at].Name, app.Name)
		default:
			app = &all[at]
		}
	}
	return app, nil
}
