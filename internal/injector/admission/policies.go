package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/mutate"
)

// applyPolicies reads them live, since they arrive with their workloads. It also gates the pod, so that nothing
// rests on the order of our two hooks.
func applyPolicies(ctx context.Context, request admission.Request, o Options) admission.Response {
	var pod unstructured.Unstructured
	if !createsPod(request) || utiljson.Unmarshal(request.Object.Raw, &pod.Object) != nil || pod.GetAnnotations()[corev1.MirrorPodAnnotationKey] != "" {
		return allow()
	}
	chosen, err := policy.Selecting(pod.GetLabels(), func(each func([]byte) error) error {
		return o.Cluster.List(ctx, gates.Objects{Resource: v1alpha1.Policies, Namespace: request.Namespace}, each)
	})
	if err != nil {
		return deny(fmt.Sprintf("cannot apply the ReadyPolicies of namespace %s, which has the label %s: %v", request.Namespace, policy.Label, err))
	}
	if len(chosen) == 0 {
		return allow()
	}
	merged, err := policy.Merge(pod.GetAnnotations(), chosen)
	if err != nil {
		return deny(err.Error())
	}
	if maps.Equal(merged, pod.GetAnnotations()) {
		return allow()
	}

	pod.SetAnnotations(merged)
	request.Object.Raw, err = json.Marshal(pod.Object)
	if err != nil {
		return deny(err.Error())
	}
	ops, _, err := mutate.Patch(request.Object.Raw, o.Mutate) // the pod hook gives the warnings
	if err != nil {
		return deny(fmt.Sprintf("with ReadyPolicy %s: %v", strings.Join(policy.Sources(merged[names.Requires]), ", "), err))
	}
	response := allow()
	response.Patches = slices.Insert(ops, 0, jsonpatch.NewOperation("add", "/metadata/annotations", merged))
	return response
}

func reviewPolicy(ctx context.Context, request admission.Request, o Options) admission.Response {
	var stored v1alpha1.ReadyPolicy
	if err := utiljson.Unmarshal(request.Object.Raw, &stored); err != nil {
		return deny(err.Error())
	}
	if request.Operation == admissionv1.Update && stored.DeletionTimestamp != nil {
		return allow() // a finalizer must be able to go
	}
	p, err := policy.Compile(&stored)
	if err == nil {
		err = o.Mutate.Permit(mutate.Plan{Spec: p.Spec})
	}
	if err != nil {
		return deny(err.Error())
	}
	var namespace metav1.PartialObjectMetadata
	switch err := o.Cluster.Get(ctx, gates.Objects{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: request.Namespace}, &namespace); {
	case slices.Contains(o.ExcludedNamespaces, request.Namespace):
		return allow(fmt.Sprintf("namespace %s is excluded from readygate, so this policy has no effect", request.Namespace))
	case err == nil && namespace.Labels[policy.Label] != policy.Enabled:
		return allow("this policy has no effect until its namespace is labelled: " + policy.EnableHint(request.Namespace))
	}
	return allow()
}
