package lint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/pkg/requires"
)

var comment = regexp.MustCompile(`(^|\s)#`)

func (l *linter) lintTemplate(o *object, path []string, template manifest.Mapping) {
	l.report.Templates++
	metadata := template.Child("metadata")
	annotations := l.lintReadyWhen(o, ours(metadata.Child("annotations")))
	o.templates[strings.Join(path, ".")] = annotations
	var pod corev1.PodTemplateSpec
	pod.Labels, pod.Annotations = metadata.Child("labels").Strings(), metadata.Child("annotations").Strings()
	if len(annotations) > 0 {
		template.Child("spec").Decode(&pod.Spec, "os", "nodeName", "nodeSelector", "affinity", "hostNetwork", "volumes", "initContainers", "containers")
	}
	spec, positions := l.lintAnnotations(o, annotations, pod)

	// Another API's Job or Deployment is not what job: or deployment: names.
	kind := o.kind
	if !o.builtIn {
		kind = strings.TrimSpace(kind + " pod template")
	}
	node := deadlock.FromTemplate(kind, o.namespace, o.name, pod.Labels, spec, &pod.Spec)
	node.Stage = o.stages.helm
	switch replicas, err := strconv.Atoi(o.fields.Child("spec").Text("replicas")); {
	case o.is("Pod"):
		node.Replicas = 1
	case o.is("Job"):
		node.JobLabels, node.Queued = jobLabels(o.fields, node.Labels), len(node.Requires) == 0
	case o.is("CronJob"):
		node.JobLabels = jobLabels(o.fields.Child("spec").Child("jobTemplate"), node.Labels)
	case err == nil && o.builtIn:
		node.Replicas = min(replicas, deadlock.Many)
	}
	images := containers.Images(pod.Annotations, pod.Spec.Containers)
	l.nodes, l.origins = append(l.nodes, node), append(l.origins, origin{l.file, o.String(), positions, images, o.stages.argo})
}

// jobLabels follows Kubernetes, which gives a Job without labels those of its pods.
func jobLabels(job manifest.Mapping, podLabels map[string]string) map[string]string {
	if own := job.Child("metadata").Child("labels"); len(own) > 0 {
		return own.Strings()
	}
	return podLabels
}

// lintAnnotations judges our annotations as the webhook would. It returns what
// they ask for, and where each requirement is written.
func (l *linter) lintAnnotations(o *object, annotations manifest.Mapping, pod corev1.PodTemplateSpec) (requires.Spec, map[string]position) {
	if len(annotations) == 0 || !l.lintValueTypes(o, annotations) {
		return requires.Spec{}, nil
	}
	if pod.Annotations == nil { // there is no template around them
		pod.Annotations = annotations.Strings()
	}
	plan, err := mutate.DecideTemplate(o.namespace, &pod)
	if err != nil {
		l.reportRefusal(o, annotations, err)
		return requires.Spec{}, nil
	}
	for _, warning := range plan.Warnings[len(plan.Spec.Warnings):] {
		// Advice may not apply, and a warning would fail a manifest that works.
		key, severity, code := names.Requires, Note, codeAdmission
		if warning == plan.ModeChanged {
			key, severity, code = names.Mode, Warning, codeMode
		}
		if e, set := annotations.Find(key); set {
			l.add(positionOf(e.Key), severity, code, o, warning)
		}
	}
	value := annotations.Get(names.Requires)
	if value == nil {
		return plan.Spec, nil
	}
	for _, warning := range plan.Spec.Warnings {
		if !warning.InComment {
			l.add(positionIn(value, warning.Line), Warning, codeURLSplit, o, warning.Error())
		}
	}
	// Unlike the webhook, lint sees how the value is written. Only "|" keeps its lines apart.
	mayHide := slices.ContainsFunc(plan.Spec.Warnings, func(w *requires.Error) bool { return w.InComment })
	if mayHide && value.Style&yaml.LiteralStyle == 0 || value.Style&yaml.FoldedStyle != 0 && comment.MatchString(value.Value) {
		l.add(positionOf(value), Warning, codeComment, o, `YAML joins this value's lines, so a comment turns off what follows it; start the value with "|"`)
	}
	positions := map[string]position{}
	for _, r := range plan.Spec.Requirements {
		at := positionIn(value, lineOf(r, value.Value))
		positions[r.Redacted()] = at
		if r.Kind == requires.CRD && !strings.Contains(r.Name, ".") {
			l.add(at, Note, codeCRDGroup, o, fmt.Sprintf("%s matches a CRD of that name in any group; crd:%s.GROUP names exactly one", r, r.Name))
		}
	}
	return plan.Spec, positions
}

// lintValueTypes reports whether every value has text that can be checked.
func (l *linter) lintValueTypes(o *object, annotations manifest.Mapping) bool {
	checkable := true
	for _, e := range annotations {
		key := e.Key.Value
		if e.Repeated {
			l.add(positionOf(e.Key), Error, codeDuplicate, o, key+" is set twice and only this one counts; keep a single one")
		}
		switch tag := e.Value.ShortTag(); {
		case e.Value.Kind != yaml.ScalarNode:
			checkable = false
			l.add(positionOf(e.Key), Error, codeNotString, o, fmt.Sprintf(
				"Kubernetes refuses an annotation that is not a string; write \"%s: |\" and put the text on the lines below", key))
		case tag == "!!int" || tag == "!!float" || tag == "!!bool":
			l.add(positionOf(e.Value), Error, codeNotString, o, fmt.Sprintf(
				"Kubernetes refuses an annotation that is not a string; quote it: %s: %q", key, e.Value.Value))
		}
	}
	return checkable
}

func (l *linter) reportRefusal(o *object, annotations manifest.Mapping, err error) {
	at, message := positionOf(annotations[0].Key), err.Error()
	if refusal, ok := errors.AsType[*requires.Error](err); ok {
		if e, found := annotations.Find(refusal.Annotation); found {
			at, message = positionOf(e.Key), refusal.Error()
			if refusal.Line > 0 {
				at = positionIn(e.Value, refusal.Line)
			}
			if strings.Contains(e.Value.Value, "{{") {
				message += "; if this is a template, " + manifest.RenderFirst
			}
		}
	}
	l.add(at, Error, codeInvalid, o, message)
}
