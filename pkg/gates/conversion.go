package gates

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Backend is a Service, as far as it says which pods are behind it.
type Backend struct {
	Namespace, Service string
	Selector           map[string]string
}

// Serving returns the waiter with the conversion webhook that blocks this result among those it serves, and
// whether that changed anything. If so the requirement must be bound and checked again: the pod would wait for itself.
func (w Waiter) Serving(blocked Result) (Waiter, bool) {
	before := len(w.serves)
	for _, b := range blocked.Converters {
		if b.Namespace == w.Namespace && labels.SelectorFromValidatedSet(b.Selector).Matches(labels.Set(w.Labels)) && !slices.Contains(w.serves, b.Service) {
			w.serves = append(slices.Clone(w.serves), b.Service)
		}
	}
	return w, len(w.serves) > before
}

// converts says whether any request can make the API server call the conversion webhook.
func (d *definition) converts() bool {
	versions := slices.Concat(d.servedVersions(), d.Status.StoredVersions)
	return d.Spec.Conversion.Webhook != nil && slices.ContainsFunc(versions, func(v string) bool { return v != versions[0] })
}

func (c *check) conversionWorks(ctx context.Context, crd *definition) (Result, error) {
	if !crd.converts() {
		return ready(), nil
	}
	config := crd.Spec.Conversion.Webhook.ClientConfig
	if s := config.Service; s != nil && s.Namespace == c.home && slices.Contains(c.serves, s.Name) {
		return ready(), nil
	}
	result, err := c.serverWorks(ctx, config, nil)
	if err != nil || result.State == Ready {
		return result, err
	}
	result.Reason = reasonConversionWebhookNotReady
	if s := config.Service; s != nil && c.forPod {
		var service corev1.Service
		if _, err = c.get(ctx, services.ref(s.Namespace, s.Name), &service); len(service.Spec.Selector) > 0 {
			result.Converters = []Backend{{s.Namespace, s.Name, service.Spec.Selector}}
		}
	}
	return result.about("conversion webhook of " + crd.Name), err
}
