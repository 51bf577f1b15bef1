package cluster

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," + acceptJSON

// groupVersion is one entry of aggregated discovery. A stale one belongs to an
// extension API server that does not answer, so what it serves is unknown.
type groupVersion struct {
	schema.GroupVersion
	stale     bool
	resources []apidiscoveryv2.APIResourceDiscovery
}

// Resolve looks a resource up in aggregated discovery.
func (c *Cluster) Resolve(ctx context.Context, resource string) ([]gates.Resource, error) {
	served, err := c.discovery.do(ctx, "", c.readDiscovery)
	if err != nil {
		return nil, err
	}
	return resolve(served, resource)
}

// readDiscovery keeps the server's order, which is that of preference.
func (c *Cluster) readDiscovery(ctx context.Context) ([]groupVersion, error) {
	core, named := &c.aggregated[0], &c.aggregated[1]
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return c.readAggregated(ctx, "/api", core) })
	both.Go(func() error { return c.readAggregated(ctx, "/apis", named) })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	var served []groupVersion
	for _, group := range slices.Concat(core.groups, named.groups) {
		for _, version := range group.Versions {
			served = append(served, groupVersion{
				GroupVersion: schema.GroupVersion{Group: group.Name, Version: version.Version},
				stale:        version.Freshness == apidiscoveryv2.DiscoveryFreshnessStale,
				resources:    version.Resources,
			})
		}
	}
	return served, nil
}

// aggregated is a document of aggregated discovery. With hundreds of CRDs, having it confirmed is much the cheaper read.
type aggregated struct {
	etag   string
	groups []apidiscoveryv2.APIGroupDiscovery
}

func (c *Cluster) readAggregated(ctx context.Context, path string, last *aggregated) error {
	request := c.client.Get().AbsPath(path).SetHeader("Accept", acceptAggregated)
	if last.etag != "" {
		request.SetHeader("If-None-Match", last.etag)
	}
	var list apidiscoveryv2.APIGroupDiscoveryList
	var etag string
	err := fetch(context.WithValue(ctx, etagKey{}, &etag), request, &list)
	switch status, refused := errors.AsType[*apierrors.StatusError](err); {
	case refused && status.Status().Code == http.StatusNotModified:
		return nil
	case err != nil:
		return err
	case list.Kind != "APIGroupDiscoveryList":
		return errors.New("the API server has no aggregated discovery; Kubernetes 1.30 or later is needed")
	}
	*last = aggregated{etag, list.Items}
	return nil
}

// Discover asks the group version's own endpoint, which for an extension API
// reaches its server. Subresources are left out.
func (c *Cluster) Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error) {
	return c.groupVersions.do(ctx, gv, func(ctx context.Context) ([]string, error) {
		var list metav1.APIResourceList
		if err := fetch(ctx, c.client.Get().AbsPath(apiPath(gv)), &list); err != nil {
			return nil, err
		}
		var names []string
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				names = append(names, resource.Name)
			}
		}
		return names, nil
	})
}
