package gates

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// Serving returns the waiter with the conversion webhook that blocks this result among those it serves, and
// whether that changed anything. If so the requirement must be bound and checked again: the pod would wait for itself.
func (w Waiter) Serving(blocked Result) (Waiter, bool) {
	before := len(w.serves)
	for _, text := range blocked.converters[w.Namespace] {
		if selector, err := labels.Parse(text); err == nil && selector.Matches(labels.Set(w.Labels)) && !slices.Contains(w.serves, text) {
			w.serves = append(slices.Clone(w.serves), text)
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
	result, err := c.serverWorks(ctx, config, nil)
	if err != nil || result.State == Ready {
		return result, err
	}
	result.Reason = "ConversionWebhookNotReady"
	for _, need := range c.serverNeeds(ctx, config.Service) {
		if need.Namespace == c.home && slices.Contains(c.serves, need.Selector) {
			return ready(), nil
		} else if need.Pods > 0 {
			result.converters = map[string][]string{need.Namespace: {need.Selector}}
		}
	}
	return about("conversion webhook of "+crd.Name, result), nil
}
