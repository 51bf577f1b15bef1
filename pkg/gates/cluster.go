// Package gates decides whether a requirement holds in a cluster.
//
// [Bind] ties a requirement to whoever asks, and [Query.Check] answers it from
// live reads. An answer depends only on what the [Cluster] returned and on the
// clock, so a caller that records those calls knows when to ask again.
package gates

import (
	"context"
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster is all that a check may look at. Every method reads live, never from
// a cache, and may be called concurrently.
type Cluster interface {
	// Get decodes one object's JSON into a struct or map. API status errors
	// are returned as they came.
	Get(ctx context.Context, o Objects, into any) error
	// List calls each with the JSON of every matching object, which each must not change.
	List(ctx context.Context, o Objects, each func(item []byte) error) error
	// CRDs returns the names of all CustomResourceDefinitions. The caller must
	// not change the result.
	CRDs(ctx context.Context) ([]CRDName, error)
	// Resolve finds RESOURCE[.VERSION][.GROUP] in discovery, as kubectl does.
	Resolve(ctx context.Context, resource string) (Resource, error)
	// Discover returns the names of the resources that a group version serves.
	Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error)
	// Review reports whether the authorizer allows a request.
	Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error)
	// Handshake completes a TLS handshake, verified against serverName and the
	// PEM bundle ca (the system's roots if it is empty), and sends nothing.
	Handshake(ctx context.Context, to Endpoint, serverName string, ca []byte) error
}

var (
	// ErrUnknownResource is wrapped by Resolve when discovery lists no such resource.
	ErrUnknownResource = errors.New("the cluster serves no such resource")
	// ErrNoRoute is wrapped by Handshake when this caller has no path to the
	// endpoint. A check goes on without that dial, but never without all of them.
	ErrNoRoute = errors.New("no route from here")
)

// Objects says what one read covers. Empty fields do not narrow it.
type Objects struct {
	Resource  schema.GroupVersionResource
	Namespace string
	Name      string
	Selector  string    // a label selector
	Node      string    // pods only: spec.nodeName
	About     types.UID // Events only: their involved object
	// MetadataOnly says that a List need return no more than each object's metadata.
	MetadataOnly bool
}

// Resource is an entry of discovery.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// CRDName holds the names by which people refer to a CustomResourceDefinition.
type CRDName struct {
	Name, Group, Plural, Singular, Kind string
	ShortNames                          []string
}

// Endpoint is somewhere a webhook should answer. Pod is set for one pod behind
// a Service, Service alone for the Service's cluster IP, and neither for any
// other address.
type Endpoint struct {
	Address                 string // host:port
	Namespace, Pod, Service string
}
