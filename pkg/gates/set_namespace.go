package gates

import (
	"bytes"
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/requires"
)

// workloadKinds are what a namespace is judged by.
var workloadKinds = []Resource{deployments, statefulSets, daemonSets, jobs}

func (c *check) wholeNamespace(ctx context.Context) (Result, error) {
	if c.set.servers {
		return ready(), c.findServers(ctx)
	}
	for _, resource := range workloadKinds {
		r := ownKinds[resource.GroupResource()]
		r.Namespace, r.Name = c.namespace, requires.Every
		c.members = append(c.members, part{r, setFacts{own: c.set.own}})
	}
	c.members = append(c.members, part{requires.Requirement{Kind: requires.Namespace, Name: c.namespace}, setFacts{servers: true}})
	return ready(), nil
}

// findServers makes a part of each webhook, APIService and CRD conversion that is served from the namespace.
func (c *check) findServers(ctx context.Context) error {
	here := func(s *admissionv1.ServiceReference) bool { return s != nil && s.Namespace == c.namespace }
	add := func(resource Resource, name string) {
		r := ownKinds[resource.GroupResource()]
		r.Name = name
		c.members = append(c.members, part{Requirement: r})
	}
	for _, resource := range []Resource{mutatingWebhooks, validatingWebhooks} {
		if err := c.eachConfiguration(ctx, resource, c.namespace, func(config *configuration) {
			own := slices.DeleteFunc(slices.Clone(config.Hooks), func(h hook) bool { return !here(h.ClientConfig.Service) })
			if len(own) > 0 && len(own) == len(config.Hooks) {
				add(resource, config.Name)
				return
			}
			for _, h := range own {
				add(resource, h.Name)
			}
		}); err != nil {
			return err
		}
	}
	if err := listIf(ctx, c, apiServices.ref("", "").objects(), mayMention(c.namespace), func(api *extensionAPI) {
		if here(api.Spec.Service) {
			add(apiServices, api.Name)
		}
	}); err != nil {
		return err
	}

	var converting []string
	all := crds.ref("", "").objects()
	all.MetadataOnly = true
	if err := listIf(ctx, c, all, mayHaveWebhook, func(crd *metav1.PartialObjectMetadata) { converting = append(converting, crd.Name) }); err != nil {
		return err
	}
	for _, name := range converting {
		var crd definition
		found, err := c.get(ctx, crds.ref("", name), &crd)
		if err != nil {
			return err
		}
		if found && crd.converts() && here(crd.Spec.Conversion.Webhook.ClientConfig.Service) {
			add(crds, name)
		}
	}
	return nil
}

// mayHaveWebhook goes by a CRD's managed fields, if they cover its spec. That spares the download of every schema.
func mayHaveWebhook(metadata []byte) bool {
	return bytes.Contains(metadata, []byte(`"f:webhook"`)) || !bytes.Contains(metadata, []byte(`"f:group"`))
}
