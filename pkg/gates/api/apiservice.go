package api

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
	"ready.io/readygate/pkg/gates/service"
)

// extensionAPI is an APIService.
type extensionAPI struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group   string                        `json:"group"`
		Version string                        `json:"version"`
		Service *admissionv1.ServiceReference `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions gates.Conditions `json:"conditions"`
	} `json:"status"`
}

// APIService serves apiservice:.
func APIService(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var api extensionAPI
	return gates.WhenPresent(ctx, reader, t, &api, func() (gates.Result, error) {
		result, err := available(ctx, reader, t, &api)
		return check{reader, t}.withServer(ctx, result, api.Spec.Service), err
	})
}

func available(ctx context.Context, reader gates.Reader, t gates.Target, api *extensionAPI) (gates.Result, error) {
	if seen := api.Status.Conditions.Find("Available"); !seen.IsTrue() {
		return gates.Waits("NotAvailable", "%s is not Available", t.Object).Quoting(t.Object, seen.Reason, seen.Message).
			WithHint("Check the Service and pods behind it: %s", t.Object.Describe()), nil
	}
	if blocker, err := staysUp(ctx, reader, t, api.Spec.Service); blocker.Reason == cause.ReasonRecentlyCrashed || err != nil && !apierrors.IsForbidden(err) {
		return blocker, err
	}
	// Available is up to half a minute old; this request reaches the server now.
	gv := schema.GroupVersion{Group: api.Spec.Group, Version: api.Spec.Version}
	if _, err := gates.Discover(ctx, reader, gv); err != nil {
		return gates.Result{}, err
	}
	available := gates.Age(reader, api.Status.Conditions.Find("Available").LastTransitionTime.Add(time.Second))
	change := gates.Change{What: "the availability of " + t.Object.String(), ID: string(api.UID), Age: min(available, gates.AgeOf(reader, api))}
	everywhere := change.OnEveryServer(ctx, reader, func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		_, err := server.Discover(ctx, gv)
		if apierrors.IsNotFound(err) || apierrors.IsServiceUnavailable(err) {
			return change.Known(false), nil
		}
		return gates.Holds(), err
	})
	return gates.AllOf(gates.Holds(api.UID), everywhere), nil
}

// staysUp looks at the pods of an extension API server. An API that the API server serves itself has none.
func staysUp(ctx context.Context, reader gates.Reader, t gates.Target, s *admissionv1.ServiceReference) (gates.Result, error) {
	if s == nil {
		return gates.Holds(), nil
	}
	var svc corev1.Service
	if found, err := gates.Get(ctx, reader, gates.Services.Ref(s.Namespace, s.Name), &svc); !found || !service.HasPods(&svc) {
		return gates.Holds(), err
	}
	_, blocker, err := service.Endpoints(ctx, reader, t, &svc, service.Port{})
	return blocker, err
}
