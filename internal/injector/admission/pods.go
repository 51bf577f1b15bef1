package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/pkg/requires"
)

// createsPod guards against a configuration that sends more: an update would lose its verdict.
func createsPod(request admission.Request) bool {
	return request.Operation == admissionv1.Create && request.Kind.Kind == "Pod" && request.SubResource == ""
}

func reviewPod(ctx context.Context, request admission.Request, o Options) admission.Response {
	if !createsPod(request) {
		return allow()
	}
	ops, warnings, err := o.patch(ctx, request.Namespace, request.Object.Raw)
	if err != nil {
		return deny(err.Error())
	}
	response := allow(append(warnings, podDeadlocks(ctx, request)...)...)
	response.Patches = ops
	return response
}

// podDeadlocks reads nothing, since every gated pod waits for it, and skips a controller's pods, whose warnings nobody sees.
func podDeadlocks(ctx context.Context, request admission.Request) []string {
	var pod corev1.Pod
	if utiljson.Unmarshal(request.Object.Raw, &pod) != nil || len(pod.OwnerReferences) > 0 {
		return nil
	}
	spec, _ := requires.FromAnnotations(pod.Annotations)
	node := deadlock.FromTemplate("Pod", request.Namespace, pod.Name, pod.Labels, spec, &pod.Spec)
	node.Replicas = 1
	return waitsForItself(ctx, nil, node)
}
