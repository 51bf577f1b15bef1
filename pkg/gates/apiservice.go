package gates

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
		Conditions conditions `json:"conditions"`
	} `json:"status"`
}

func (c *check) apiService(ctx context.Context) (Result, error) {
	var api extensionAPI
	r := apiServices.ref("", c.r.Name)
	return c.whenPresent(ctx, r, &api, func() (Result, error) {
		// The Service stays empty for an API that the API server serves itself, or if it may not be read.
		var service corev1.Service
		if s := api.Spec.Service; s != nil {
			if _, err := c.get(ctx, services.ref(s.Namespace, s.Name), &service); err != nil && !apierrors.IsForbidden(err) {
				return Result{}, err
			}
		}
		if available := api.Status.Conditions.find("Available"); !available.isTrue() {
			result := waiting("NotAvailable", "%s is not Available%s", r, c.why(available.Reason, available.Message)).
				withHint("Check the Service and pods behind it: %s", r.kubectl("describe"))
			return c.withCauseBehind(ctx, result, &service), nil
		}
		if len(service.Spec.Selector) > 0 {
			backends, err := c.backends(ctx, &service, nil)
			if err != nil && !apierrors.IsForbidden(err) {
				return Result{}, err
			}
			if result, err := c.endpointsStayUp(ctx, &service, backends, 1); result.State != Ready {
				return result, err
			}
		}
		// Available is up to half a minute old; this request reaches the server now.
		_, err := c.discover(ctx, schema.GroupVersion{Group: api.Spec.Group, Version: api.Spec.Version})
		return ready(api.UID), err
	})
}
