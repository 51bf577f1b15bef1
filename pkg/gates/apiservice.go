package gates

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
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
		if available := api.Status.Conditions.find("Available"); !available.isTrue() {
			return waiting("NotAvailable", "%s is not Available%s", r, c.why(available.Reason, available.Message)).
				withHint("Check the Service and pods behind it: %s", r.kubectl("describe")), nil
		}
		// Available is up to half a minute old; this request reaches the server now.
		_, err := c.discover(ctx, schema.GroupVersion{Group: api.Spec.Group, Version: api.Spec.Version})
		return ready(api.UID), err
	})
}
