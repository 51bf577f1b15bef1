package lint

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/pkg/requires"
)

func (l *linter) lintTemplate(o *object, path []string, template mapping) {
	l.report.Templates++
	metadata := template.child("metadata")
	annotations := ours(metadata.child("annotations"))
	o.templates[strings.Join(path, ".")] = annotations
	spec, positions := l.lintAnnotations(o, annotations, template)

	// Another API's Job or Deployment is not what job: or deployment: names.
	kind := o.kind
	if !o.builtIn {
		kind = strings.TrimSpace(kind + " pod template")
	}
	var pod corev1.PodSpec
	if len(spec.Requirements) > 0 {
		template.child("spec").decode(&pod, "nodeName", "hostNetwork", "containers", "initContainers", "volumes")
	}
	node := deadlock.FromTemplate(kind, o.namespace, o.name, metadata.child("labels").strings(), spec, &pod)
	node.Stage = o.stage
	switch replicas, err := strconv.Atoi(o.fields.child("spec").text("replicas")); {
	case o.is("Pod"):
		node.Replicas = 1
	case o.is("Job"):
		node.JobLabels, node.Queued = jobLabels(o.fields, node.Labels), len(node.Requires) == 0
	case o.is("CronJob"):
		node.JobLabels = jobLabels(o.fields.child("spec").child("jobTemplate"), node.Labels)
	case err == nil && o.builtIn:
		node.Replicas = min(replicas, deadlock.Many)
	}
	l.nodes, l.origins = append(l.nodes, node), append(l.origins, origin{l.source.name, o.String(), positions})
}

// jobLabels follows Kubernetes, which gives a Job without labels those of its pods.
func jobLabels(job mapping, podLabels map[string]string) map[string]string {
	if own := job.child("metadata").child("labels"); len(own) > 0 {
		return own.strings()
	}
	return podLabels
}

// lintAnnotations judges our annotations as the webhook would. It returns what
// they ask for, and where each requirement is written.
func (l *linter) lintAnnotations(o *object, annotations, template mapping) (requires.Spec, map[string]position) {
	if len(annotations) == 0 || !l.lintValueTypes(o, annotations) {
		return requires.Spec{}, nil
	}
	var pod corev1.PodTemplateSpec
	metadata := template.child("metadata")
	pod.Labels, pod.Annotations = metadata.child("labels").strings(), metadata.child("annotations").strings()
	maps.Copy(pod.Annotations, annotations.strings())
	template.child("spec").decode(&pod.Spec, "os", "nodeName", "nodeSelector", "affinity", "hostNetwork", "volumes", "initContainers", "containers")
	plan, err := mutate.DecideTemplate(o.namespace, &pod)
	if err != nil {
		l.reportRefusal(o, annotations, err)
		return requires.Spec{}, nil
	}
	for _, warning := range plan.Warnings[len(plan.Spec.Warnings):] {
		// Advice may not apply, and a warning would fail a manifest that works.
		key, severity, code := names.Requires, Note, CodeAdmission
		if warning == plan.ModeChanged {
			key, severity, code = names.Mode, Warning, CodeMode
		}
		if e, set := annotations.find(key); set {
			l.add(positionOf(e.key), severity, code, o, warning)
		}
	}
	value := annotations.get(names.Requires)
	if value == nil {
		return plan.Spec, nil
	}
	for _, warning := range plan.Spec.Warnings {
		l.add(l.source.locate(value, offsetOf(value.Value, position{warning.Line, warning.Column})), Warning, CodeURLSplit, o, warning.Message)
	}
	positions := map[string]position{}
	for i, offset := range offsetsOf(value.Value, plan.Spec.Requirements) {
		r, at := plan.Spec.Requirements[i], l.source.locate(value, offset)
		positions[r.Redacted()] = at
		if r.Kind == requires.CRD && !strings.Contains(r.Name, ".") {
			l.add(at, Note, CodeCRDGroup, o, fmt.Sprintf("%s matches a CRD of that name in any group; crd:%s.GROUP names exactly one", r, r.Name))
		}
	}
	return plan.Spec, positions
}

// lintValueTypes reports whether every value has text that can be checked.
func (l *linter) lintValueTypes(o *object, annotations mapping) bool {
	checkable := true
	for _, e := range annotations {
		key := e.key.Value
		if e.repeated {
			l.add(positionOf(e.key), Error, CodeDuplicate, o, key+" is set twice and only this one counts; keep a single one")
		}
		switch tag := e.value.ShortTag(); {
		case e.value.Kind != yaml.ScalarNode:
			checkable = false
			l.add(positionOf(e.key), Error, CodeNotString, o, fmt.Sprintf(
				"Kubernetes refuses an annotation that is not a string; write \"%s: |\" and put the text on the lines below", key))
		case tag == "!!int" || tag == "!!float" || tag == "!!bool":
			l.add(positionOf(e.value), Error, CodeNotString, o, fmt.Sprintf(
				"Kubernetes refuses an annotation that is not a string; quote it: %s: %q", key, e.value.Value))
		}
	}
	return checkable
}

func (l *linter) reportRefusal(o *object, annotations mapping, err error) {
	at, message := positionOf(annotations[0].key), err.Error()
	if refusal, ok := errors.AsType[*requires.Error](err); ok {
		if e, found := annotations.find(refusal.Annotation); found {
			at, message = positionOf(e.key), refusal.Annotation+": "+refusal.Message
			if refusal.Line > 0 {
				at = l.source.locate(e.value, offsetOf(e.value.Value, position{refusal.Line, refusal.Column}))
			}
			if strings.Contains(e.value.Value, "{{") {
				message += "; if this is a template, " + renderFirst
			}
		}
	}
	l.add(at, Error, CodeInvalid, o, message)
}

// offsetsOf returns where each requirement starts in a valid annotation. The
// parser tells positions only in errors, so each is refused in turn.
func offsetsOf(value string, requirements []requires.Requirement) []int {
	offsets := make([]int, len(requirements))
	for i, wanted := range requirements {
		_, err := requires.FromAnnotations(map[string]string{names.Requires: value}, func(r requires.Requirement) error {
			if r.String() == wanted.String() {
				return errors.ErrUnsupported
			}
			return nil
		})
		if refusal, ok := errors.AsType[*requires.Error](err); ok && refusal.Line > 0 {
			offsets[i] = offsetOf(value, position{refusal.Line, refusal.Column})
		}
	}
	return offsets
}
