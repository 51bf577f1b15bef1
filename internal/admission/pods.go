package admission

import (
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/pkg/mutate"
)

func reviewPod(request admission.Request, o Options) admission.Response {
	// Under a configuration that sends more, an update would lose its verdict.
	if request.Operation != admissionv1.Create || request.Kind.Kind != "Pod" || request.SubResource != "" {
		return allow()
	}
	ops, warnings, err := mutate.Patch(request.Object.Raw, o.Mutate)
	if err != nil {
		return deny(err.Error())
	}
	response := allow(warnings...)
	response.Patches = ops
	return response
}
