package mutate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// usesApp reports whether a check takes a variable, a file or the image of the app's.
func usesApp(r requires.Requirement) bool {
	return r.Kind == requires.Exec || r.InPod() && len(netcheck.Variables(r))+len(netcheck.Files(r)) > 0
}

// Permit returns an error if this installation cannot, or may not, do what the plan says.
func (o Options) Permit(plan Plan) error {
	for _, r := range plan.Spec.Requirements {
		switch {
		case usesApp(r) && !o.AllowAppAccess:
			return refusal("%s uses the app's variables, files or image, which this installation does not allow; an administrator can allow it with: %s",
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

// appOf returns the container that the checks borrow from, or nil if they borrow nothing or the pod has no container yet.
// They run in one container of ours, so they cannot borrow from two.
func appOf(pod *corev1.PodTemplateSpec, checks []requires.Requirement) (app *corev1.Container, err error) {
	containers := pod.Spec.Containers
	if len(containers) == 0 {
		return nil, nil
	}
	// kubectl's choice, but for a mesh's proxy that has put itself first.
	byDefault := slices.IndexFunc(containers, named(pod.Annotations[defaultContainerAnnotation]))
	if byDefault < 0 {
		byDefault = max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return !isProxy(c) }))
	}
	for _, r := range checks {
		at := slices.IndexFunc(containers, named(cmp.Or(r.Container, containers[byDefault].Name)))
		switch {
		case at < 0:
			var known []string
			for _, c := range containers {
				known = append(known, c.Name)
			}
			return nil, refusal("%s: the pod has no such container; it has %s", r.Redacted(), strings.Join(known, ", "))
		case !usesApp(r):
		case app != nil && app != &containers[at]:
			return nil, refusal("%s uses the container %s, and an earlier check uses %s; a pod's network checks can use only one, and so can its commands",
				r.Redacted(), containers[at].Name, app.Name)
		default:
			app = &containers[at]
		}
	}
	return app, nil
}
