package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/pkg/requires"
)

// applyPolicies also gates the pod, so that nothing rests on the order of our two hooks.
func applyPolicies(ctx context.Context, request admission.Request, o Options) admission.Response {
	var pod unstructured.Unstructured
	if !createsPod(request) || utiljson.Unmarshal(request.Object.Raw, &pod.Object) != nil || pod.GetAnnotations()[corev1.MirrorPodAnnotationKey] != "" {
		return allow()
	}
	chosen, err := o.policiesFor(ctx, request.Namespace, &pod)
	if err != nil {
		return deny(fmt.Sprintf("cannot apply the policies of namespace %s, which has the label %s: %v", request.Namespace, names.Policies.Key, err))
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
	ops, _, err := o.patch(ctx, request.Namespace, request.Object.Raw) // the pod hook gives the warnings
	if err != nil {
		return deny(fmt.Sprintf("with %s: %v", strings.Join(policy.Sources(merged[names.Requires]), ", "), err))
	}
	response := allow()
	response.Patches = slices.Insert(ops, 0, jsonpatch.NewOperation("add", "/metadata/annotations", merged))
	return response
}

// policiesFor returns those that choose a pod, the namespace's own first, without the requirements of which the pod is the target.
func (o Options) policiesFor(ctx context.Context, namespace string, pod *unstructured.Unstructured) ([]policy.Policy, error) {
	chosen, err := o.Policies.Choosing(ctx, namespace, pod.GetLabels())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(chosen, func(p policy.Policy) bool { return p.Kind == policy.ClusterKind }) {
		labels, err := o.labelsOf(ctx, namespace)
		if err != nil {
			return nil, err
		}
		chosen = slices.DeleteFunc(chosen, func(p policy.Policy) bool { return !p.ChoosesNamespace(labels) })
	}
	waiter := query.Waiter{Namespace: namespace, Pod: cmp.Or(pod.GetName(), pod.GetGenerateName()), Labels: pod.GetLabels(), Owners: pod.GetOwnerReferences()}
	isTarget := map[string]bool{}
	for i, p := range chosen {
		if p.Invalid != nil {
			return nil, fmt.Errorf("%s: %w", p, p.Invalid)
		}
		chosen[i].Spec.Requirements = slices.DeleteFunc(slices.Clone(p.Spec.Requirements), func(r requires.Requirement) bool {
			if _, known := isTarget[r.String()]; !known && len(isTarget) < maxLookups && isQuickToFollow(r) {
				isTarget[r.String()] = waiter.IsTarget(deadlock.Needs(ctx, o.Cluster, r, namespace))
			}
			return isTarget[r.String()]
		})
	}
	return slices.DeleteFunc(chosen, func(p policy.Policy) bool { return len(p.Spec.Requirements) == 0 }), nil
}

// maxLookups is twice the requirements that a pod may have, so a pod that needs more lookups is refused anyway.
const maxLookups = 128

// isQuickToFollow is false where finding the pods behind a requirement takes a list. The controller excuses those pods
// when it checks, as it does those of a Service that is created after them.
func isQuickToFollow(r requires.Requirement) bool {
	return !r.IsSet() && !slices.Contains([]requires.Kind{requires.CRD, requires.Webhook, requires.APIService}, r.Kind) &&
		(r.Resource == "" || r.Kind == requires.Object && !r.Test.Exists)
}

func reviewPolicy(ctx context.Context, request admission.Request, o Options) admission.Response {
	var written policy.Object
	if err := utiljson.Unmarshal(request.Object.Raw, &written); err != nil {
		return deny(err.Error())
	}
	if request.Operation == admissionv1.Update && written.DeletionTimestamp != nil {
		return allow() // a finalizer must be able to go
	}
	p, err := policy.Compile(written)
	if err != nil {
		return deny(err.Error())
	}
	plan := mutate.Plan{Spec: p.Spec}
	if p.Kind == policy.ClusterKind {
		return reviewClusterPolicy(plan, o.Mutate)
	}
	settings, err := o.settingsFor(ctx, request.Namespace, p.Spec)
	if err := cmp.Or(err, settings.Permit(plan)); err != nil {
		return deny(err.Error())
	}
	switch labels, err := o.labelsOf(ctx, request.Namespace); {
	case slices.Contains(o.ExcludedNamespaces, request.Namespace):
		return allow(fmt.Sprintf("namespace %s is excluded from readygate, so this policy has no effect", request.Namespace))
	case err == nil && !names.Policies.In(labels):
		return allow("this policy has no effect until its namespace is labelled: " + names.Policies.Command(request.Namespace))
	}
	return allow()
}

// reviewClusterPolicy only warns of access to the app, which each namespace may or may not have.
func reviewClusterPolicy(plan mutate.Plan, settings mutate.Options) admission.Response {
	if settings.Permit(plan) == nil {
		return allow()
	}
	settings.AllowAppAccess = true
	if err := settings.Permit(plan); err != nil {
		return deny(err.Error())
	}
	return allow("this policy uses the app's variables, files or image, so its pods are refused in a namespace without the label " + names.AppAccess.String())
}
