// Package object checks objects of any resource, and the kinds that need no more than one object: ConfigMaps,
// Secrets and Certificates.
package object

import (
	"context"
	"sync"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
	"ready.io/readygate/pkg/gates/object/readiness"
)

// Kind checks the objects of one resource. It reads their CRD once, so it lasts for one evaluation.
type Kind struct {
	definition func() (*readiness.Definition, error)
}

// KindOf reads nothing yet.
func KindOf(ctx context.Context, reader gates.Reader, resource gates.Resource) Kind {
	return Kind{sync.OnceValues(func() (*readiness.Definition, error) {
		if resource.BuiltIn() {
			return nil, nil
		}
		crd, err := gates.Load(ctx, reader, gates.CRDs.Ref("", resource.GroupResource().String()), false)
		if crd == nil { // an extension API server's resources have none
			return nil, err
		}
		return readiness.DefinitionOf(crd, resource.Version)
	})}
}

// HasOwnRule reports whether an object's annotations, or its CRD's, say when it is ready.
func (k Kind) HasOwnRule(annotations map[string]string) bool {
	definition, _ := k.definition()
	return readiness.HasOwnRule(annotations) || definition.HasOwnRule()
}

// Check serves object:.
func (k Kind) Check(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	if t.Test.Exists {
		var object metav1.PartialObjectMetadata
		return gates.WhenPresent(ctx, reader, t, &object, func() (gates.Result, error) { return gates.Holds(object.UID), nil })
	}
	object := &unstructured.Unstructured{}
	switch found, err := gates.Get(ctx, reader, t.Object, &object.Object); {
	case err != nil:
		return gates.Result{}, err
	case !found:
		return gates.Missing(ctx, reader, t), nil
	}
	// The items of a built-in list have no kind.
	object.SetGroupVersionKind(t.Object.Resource.GroupVersion().WithKind(t.Object.Resource.Kind))
	in := readiness.Input{Object: object, Resource: t.Object.Resource.GroupResource(), Test: t.Test, Now: reader.ServerTime()}
	if t.Test.IsSet() {
		return resultOf(t.Object, object, readiness.Judge(ctx, in)), nil
	}
	return k.byDefault(ctx, reader, t, in)
}

func (k Kind) byDefault(ctx context.Context, reader gates.Reader, t gates.Target, in readiness.Input) (gates.Result, error) {
	definition, unread := k.definition()
	if unread != nil && !apierrors.IsForbidden(unread) {
		return gates.Result{}, unread
	}
	in.CRD, in.CRDUnread = definition, unread != nil
	answer := readiness.Judge(ctx, in)
	if unread != nil && answer.State == readiness.Unknown {
		return gates.Result{}, unread
	}
	result := resultOf(t.Object, in.Object, answer)
	switch {
	case result.State == gates.Ready && unread != nil:
		return gates.AllOf(result, gates.NotChecked("what CRD %s says of readiness, for lack of permission to read it", in.Resource)), nil //nolint:nilerr // The note reports the refusal.
	case result.State == gates.Ready || result.Reason == gates.ReasonStaleStatus:
		return result, nil
	case t.Object.Resource == gates.Claims:
		if unclaimed, err := awaitsConsumer(ctx, reader, in.Object); err != nil || unclaimed {
			return result.Intended("waits for its first pod"), err
		}
	}
	search := cause.For(reader, t)
	return search.Add(ctx, result, search.LastWarning(ctx, in.Object)), nil
}

func resultOf(r gates.Ref, object metav1.Object, answer readiness.Answer) gates.Result {
	results := []gates.Result{gates.Holds(object.GetUID())}
	results[0].Transient = !answer.ExpiresAt.IsZero() // no watch tells when that time has come
	if answer.State == readiness.Ready {
		return results[0]
	}
	for _, a := range append([]readiness.Answer{answer}, answer.Also...) {
		a.Object, a.Terminal = r, a.State == readiness.Failed
		results = append(results, gates.Result{State: gates.Waiting, Blocker: a.Blocker})
	}
	return gates.AllOf(results...)
}

func awaitsConsumer(ctx context.Context, reader gates.Reader, claim *unstructured.Unstructured) (bool, error) {
	className, _, _ := unstructured.NestedString(claim.Object, "spec", "storageClassName")
	volume, _, _ := unstructured.NestedString(claim.Object, "spec", "volumeName")
	if className == "" || volume != "" || claim.GetAnnotations()[cause.SelectedNode] != "" || claim.GetDeletionTimestamp() != nil {
		return false, nil
	}
	var class storagev1.StorageClass
	_, err := gates.Get(ctx, reader, gates.StorageClasses.Ref("", className), &class)
	if apierrors.IsForbidden(err) {
		// Few users may read storage classes, but the claim's Events tell too.
		return cause.LastEvent(ctx, reader, claim, "").Reason == "WaitForFirstConsumer", nil
	}
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer, err
}
