package mutate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// Plan says how a pod will be held. A pod without requirements gets neither means.
type Plan struct {
	Spec           requires.Spec
	InitContainer  bool
	SchedulingGate bool
	// Warnings are those of the Spec, and then say where the plan departs from what the annotations ask, or may not do what their author meant.
	Warnings []string
	// ModeChanged is the one of Warnings, if any, which says that the mode
	// asked for is impossible for this pod. The others are advice.
	ModeChanged string

	layout layout
}

// Decide is DecideTemplate for this installation. It refuses exactly what Patch would.
func (o Options) Decide(namespace string, template *corev1.PodTemplateSpec) (Plan, error) {
	plan, err := decide(namespace, template, o.AllowAppAccess)
	if err != nil {
		return Plan{}, err
	}
	return plan, o.Permit(plan)
}

// DecideTemplate validates the annotations of a pod or pod template and chooses how to hold it, in an installation that
// allows everything. If namespace is empty, any that a requirement names is taken to be the pod's own.
func DecideTemplate(namespace string, template *corev1.PodTemplateSpec) (Plan, error) {
	return decide(namespace, template, true)
}

func decide(namespace string, template *corev1.PodTemplateSpec, appAccess bool) (Plan, error) {
	annotations, pod := template.Annotations, &template.Spec
	spec, err := requires.FromAnnotations(annotations, kinds.Validate)
	if err != nil || len(spec.Requirements) == 0 {
		return Plan{}, err
	}
	l, err := layoutOf(template, spec, appAccess)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Spec: spec, layout: l}
	for _, warning := range spec.Warnings {
		plan.Warnings = append(plan.Warnings, warning.Error())
	}
	onNode := slices.IndexFunc(spec.Requirements, func(r requires.Requirement) bool { return r.InPod() || r.SameNode })
	blocking := blocksGate(spec.Requirements, namespace, pod, append(slices.Clone(l.beforeGate()), corev1.Container{Env: l.fromApp.env, EnvFrom: l.fromApp.envFrom}))
	initWritten := !spec.Scheduling && annotations[names.Mode] != ""

	switch windows := isWindows(pod); {
	case windows && onNode >= 0:
		return Plan{}, refusal("%s needs the gate's init container, which does not run on Windows; wait for a service: or another object instead",
			spec.Requirements[onNode].Redacted())
	case windows && pod.NodeName != "":
		return Plan{}, refusal("a Windows pod can only be held before it is scheduled, " +
			"and this one sets spec.nodeName; choose its node with a nodeSelector instead")
	case windows:
		plan.SchedulingGate = true
		if initWritten {
			plan.ModeChanged = names.Mode + ": the init container does not run on Windows, so this pod waits in scheduling mode"
		}
	case allInPod(spec):
		plan.InitContainer = true // there is nothing to check before scheduling, so the pod does not depend on the controller
	case spec.Scheduling && spec.Position.Container != "" && onNode < 0 && pod.NodeName == "":
		return Plan{}, positionError("in scheduling mode this pod gets no init container from readygate, and all of its own init containers wait; remove this annotation, or %s", names.Mode)
	case pod.NodeName != "", !spec.Scheduling && awaitsOwnClaim(spec.Requirements, pod):
		plan.InitContainer = true
		if spec.Scheduling {
			plan.ModeChanged = names.Mode + ": a pod with spec.nodeName is never scheduled, so this one waits in init mode"
		}
		if blocking >= 0 {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("the pod uses a Secret or ConfigMap that %s may provide: until it exists the gate cannot start, so "+
				"it cannot end the wait at its time-out, and the kubelet may then take two minutes to retry; to be held before scheduling it must neither "+
				"set spec.nodeName nor wait for its own volume claim", spec.Requirements[blocking].Redacted()))
		}
	default:
		// What starts ahead of the gate can still be made to wait for the cluster's side.
		overtaken := len(l.overtaking) > 0
		plan.SchedulingGate = spec.Scheduling || blocking >= 0 || overtaken
		plan.InitContainer = !plan.SchedulingGate || onNode >= 0
		if initWritten && blocking >= 0 {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s: the pod uses a Secret or ConfigMap that %s may provide, and the gate cannot start without it, "+
				"so this pod waits in scheduling mode; remove the annotation", names.Mode, spec.Requirements[blocking].Redacted()))
		}
	}
	if plan.ModeChanged != "" {
		plan.Warnings = append(plan.Warnings, plan.ModeChanged)
	}
	if plan.InitContainer {
		plan.Warnings = slices.Concat(plan.Warnings, meshWarnings(template, l.beforeGate(), l.gateNeeds.targets), commandWarnings(template, commands(spec), l.inits[l.exec:]),
			l.warnings, l.fromApp.warnings, memoryWarnings(pod, networkChecks(spec)))
	}
	return plan, nil
}

// isWindows reports whether the pod can only run on Windows. A RuntimeClass's
// node selector is already merged into the pod when webhooks see it.
func isWindows(pod *corev1.PodSpec) bool {
	if pod.OS != nil {
		return pod.OS.Name == corev1.Windows
	}
	for key, value := range pod.NodeSelector {
		if key == corev1.LabelWindowsBuild || isOSLabel(key) && value == string(corev1.Windows) {
			return true
		}
	}
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil {
		return false
	}
	required := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil || len(required.NodeSelectorTerms) == 0 {
		return false
	}
	for _, alternative := range required.NodeSelectorTerms {
		if !slices.ContainsFunc(alternative.MatchExpressions, excludesLinux) {
			return false
		}
	}
	return true
}

func isOSLabel(key string) bool {
	return key == corev1.LabelOSStable || key == "beta."+corev1.LabelOSStable
}

func excludesLinux(e corev1.NodeSelectorRequirement) bool {
	linux := slices.Contains(e.Values, string(corev1.Linux))
	return isOSLabel(e.Key) && (e.Operator == corev1.NodeSelectorOpIn && !linux || e.Operator == corev1.NodeSelectorOpNotIn && linux)
}
