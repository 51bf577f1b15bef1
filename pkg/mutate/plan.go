package mutate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Plan says how a pod will be held. A pod without requirements gets neither means.
type Plan struct {
	Spec           requires.Spec
	InitContainer  bool
	SchedulingGate bool
	// Warnings say where the plan departs from what the annotations ask.
	Warnings []string
}

// Decide validates the annotations of a pod or pod template and chooses how to
// hold it. It refuses exactly what Patch would.
func Decide(annotations map[string]string, pod *corev1.PodSpec) (Plan, error) {
	spec, err := requires.FromAnnotations(annotations, gates.Validate)
	if err != nil || len(spec.Requirements) == 0 {
		return Plan{}, err
	}
	plan := Plan{Spec: spec}
	onNode := slices.IndexFunc(spec.Requirements, func(r requires.Requirement) bool { return r.InPod() || r.SameNode })

	switch windows := isWindows(pod); {
	case windows && onNode >= 0:
		return Plan{}, &requires.Error{Annotation: names.Requires, Message: fmt.Sprintf(
			"%s needs the gate's init container, which does not run on Windows; wait for a service: or another object instead",
			spec.Requirements[onNode].Redacted())}
	case windows && pod.NodeName != "":
		return Plan{}, &requires.Error{Annotation: names.Requires, Message: "a Windows pod can only be held before it is scheduled, " +
			"and this one sets spec.nodeName; choose its node with a nodeSelector instead"}
	case windows:
		plan.SchedulingGate = true
		if !spec.Scheduling && annotations[names.Mode] != "" {
			plan.Warnings = []string{names.Mode + ": the init container does not run on Windows, so this pod waits in scheduling mode"}
		}
	case spec.Scheduling && pod.NodeName != "":
		plan.InitContainer = true
		plan.Warnings = []string{names.Mode + ": a pod with spec.nodeName is never scheduled, so this one waits in init mode"}
	default:
		plan.SchedulingGate = spec.Scheduling
		plan.InitContainer = !spec.Scheduling || onNode >= 0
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
