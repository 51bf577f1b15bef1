package mutate

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/pkg/requires"
)

// Devices and huge pages are left out: the gate must not be handed a GPU.
var copiedResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// gateResources returns current with an app container's figures in place of its own.
//
// A pod is charged the larger of its init and its app containers, so a copy
// adds nothing, keeps the QoS class, and passes every LimitRange that the
// original passes. That goes for pods with spec.resources too: left empty, the
// gate would get a LimitRange's defaults, which may exceed the pod's budget.
func gateResources(current corev1.ResourceRequirements, apps []corev1.Container) corev1.ResourceRequirements {
	var model corev1.ResourceRequirements
	for i := range apps {
		if i == 0 || memoryLimit(apps[i].Resources) > memoryLimit(model) {
			model = apps[i].Resources
		}
	}
	current.Requests = copyResources(current.Requests, model.Requests)
	current.Limits = copyResources(current.Limits, model.Limits)
	return current
}

// protocolsMemory is what the gate with the drivers may need, with room for the container's runtime.
const protocolsMemory = 32 << 20

func memoryWarnings(pod *corev1.PodSpec, checks []requires.Requirement) []string {
	copied := gateResources(corev1.ResourceRequirements{}, pod.Containers)
	at := slices.IndexFunc(checks, requires.Requirement.NeedsDriver)
	if at < 0 || memoryLimit(copied) >= protocolsMemory {
		return nil
	}
	return []string{fmt.Sprintf("the gate copies the app's memory limit of %s, and may be killed, since it needs up to %dMi for %s; raise the limit, or require service: instead",
		copied.Limits.Memory(), protocolsMemory>>20, checks[at].Redacted())}
}

// memoryLimit ranks containers, so that a tiny helper's limit cannot get the gate killed.
func memoryLimit(r corev1.ResourceRequirements) float64 {
	if limit := r.Limits.Memory(); !limit.IsZero() {
		return limit.AsApproximateFloat64()
	}
	return math.Inf(1)
}

func copyResources(current, model corev1.ResourceList) corev1.ResourceList {
	result := corev1.ResourceList{}
	maps.Copy(result, current)
	for _, name := range copiedResources {
		delete(result, name)
		if quantity, set := model[name]; set {
			result[name] = quantity
		}
	}
	return result
}
