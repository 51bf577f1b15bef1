package api

import (
	"context"
	"slices"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/service"
)

// WebhookNeeds are the configurations that match, and the servers of their hooks.
func WebhookNeeds(ctx context.Context, reader gates.Reader, t gates.Target) (needs []gates.Need) {
	matches, _ := check{reader, t}.matchingHooks(ctx)
	var servers []string
	for _, config := range matches {
		needs = append(needs, config.ref().Need(0))
		for _, h := range config.Hooks {
			if address := serverAddress(h.ClientConfig); !slices.Contains(servers, address) {
				servers = append(servers, address)
				needs = append(needs, service.NeedsOf(serviceOf(ctx, reader, h.ClientConfig.Service), 1)...)
			}
		}
	}
	return needs
}

// APIServiceNeeds are the APIService and its server.
func APIServiceNeeds(ctx context.Context, reader gates.Reader, t gates.Target) []gates.Need {
	var api extensionAPI
	_, _ = gates.Get(ctx, reader, t.Object, &api)
	return append(service.NeedsOf(serviceOf(ctx, reader, api.Spec.Service), 1), t.Object.Need(0))
}

// CRDNeeds are the CRDs that match, and the servers of their conversion webhooks.
func CRDNeeds(ctx context.Context, reader gates.Reader, t gates.Target) (needs []gates.Need) {
	all, _ := reader.CRDs(ctx, t.Object.Name)
	for _, name := range matchingCRDs(all, t.Object.Name) {
		var crd definition
		r := gates.CRDs.Ref("", name)
		needs = append(needs, r.Need(0))
		if found, _ := gates.Get(ctx, reader, r, &crd); found && crd.converts() {
			server := serviceOf(ctx, reader, crd.Spec.Conversion.Webhook.ClientConfig.Service)
			needs = append(needs, unlessOwn(service.NeedsOf(server, 1))...)
		}
	}
	return needs
}

// unlessOwn is for a conversion webhook: an operator that requires its own CRD is often that webhook too.
func unlessOwn(needs []gates.Need) []gates.Need {
	waivable := slices.Clone(needs)
	for i := range waivable {
		waivable[i].UnlessOwn = true
	}
	return waivable
}
