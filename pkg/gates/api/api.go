// Package api checks what extends the API server: CRDs, admission webhooks and APIServices.
package api

import (
	"bytes"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/service"
)

type check struct {
	reader gates.Reader
	gates.Target
}

// serviceOf is nil for a server that has no Service, or whose Service cannot be read.
func serviceOf(ctx context.Context, reader gates.Reader, s *admissionv1.ServiceReference) *corev1.Service {
	if s == nil {
		return nil
	}
	return service.Read(ctx, reader, s.Namespace, s.Name)
}

// withServer adds to a blocker the pods of the server, and what is wrong with them. An operator's pod may be
// what fills in the caBundle or the rules, so every blocker of its hooks needs it.
func (c check) withServer(ctx context.Context, result gates.Result, s *admissionv1.ServiceReference) gates.Result {
	if result.State != gates.Waiting || result.Needs != nil && result.Cause != nil {
		return result
	}
	return service.WithPods(ctx, c.reader, c.Target, result, serviceOf(ctx, c.reader, s))
}

// ServedFrom returns the webhook configurations, APIServices and CRDs that call a Service of the namespace.
// Of a configuration that also has other servers it returns the hooks, each under its own name.
func ServedFrom(ctx context.Context, reader gates.Reader, namespace string) (served []gates.Ref, _ error) {
	here := func(s *admissionv1.ServiceReference) bool { return s != nil && s.Namespace == namespace }
	for _, resource := range gates.Webhooks {
		if err := (check{reader: reader}).eachConfiguration(ctx, resource, namespace, func(config *configuration) {
			own := slices.DeleteFunc(slices.Clone(config.Hooks), func(h hook) bool { return !here(h.ClientConfig.Service) })
			if len(own) > 0 && len(own) == len(config.Hooks) {
				served = append(served, config.ref())
				return
			}
			for _, h := range own {
				served = append(served, resource.Ref("", h.Name))
			}
		}); err != nil {
			return nil, err
		}
	}
	if err := gates.ListIf(ctx, reader, gates.APIServices.Ref("", "").Objects(), gates.MayMention(namespace), func(api *extensionAPI) {
		if here(api.Spec.Service) {
			served = append(served, gates.APIServices.Ref("", api.Name))
		}
	}); err != nil {
		return nil, err
	}

	var candidates []gates.Ref
	all := gates.Objects{Resource: gates.CRDs.GroupVersionResource, MetadataOnly: true}
	if err := gates.ListIf(ctx, reader, all, mayHaveWebhook, func(crd *metav1.PartialObjectMetadata) {
		candidates = append(candidates, gates.CRDs.Ref("", crd.Name))
	}); err != nil {
		return nil, err
	}
	for _, r := range candidates {
		var crd definition
		found, err := gates.Get(ctx, reader, r, &crd)
		if err != nil {
			return nil, err
		}
		if found && crd.converts() && here(crd.Spec.Conversion.Webhook.ClientConfig.Service) {
			served = append(served, r)
		}
	}
	return served, nil
}

// mayHaveWebhook goes by a CRD's managed fields, if they cover its spec. That spares the download of every schema.
func mayHaveWebhook(metadata []byte) bool {
	return bytes.Contains(metadata, []byte(`"f:webhook"`)) || !bytes.Contains(metadata, []byte(`"f:group"`))
}
