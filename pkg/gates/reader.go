package gates

import (
	"context"
	"errors"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/kubeproxy"
)

// Reader is all that a check may look at. Its methods read live, never from a cache, and may be called concurrently.
type Reader interface {
	// Get decodes one object's JSON into a struct or map. API status errors are returned as they came.
	Get(ctx context.Context, o Objects, into any) error
	// List calls each with the JSON of every matching object, which each must not change.
	List(ctx context.Context, o Objects, each func(item []byte) error) error
	// ListBindings is List, but may leave out the bindings that name none of the subjects.
	// An account counts as its user and, in a RoleBinding, also as an account of that name in any namespace.
	ListBindings(ctx context.Context, o Objects, subjects []rbacv1.Subject, each func(item []byte) error) error
	// Names lists some names of objects, and of their webhooks unless o is MetadataOnly. They serve only a hint.
	Names(ctx context.Context, o Objects) []string
	// CRDs returns the names of CustomResourceDefinitions, which the caller must not change.
	// It may leave out those that do not go by the name.
	CRDs(ctx context.Context, name string) ([]CRDName, error)
	// Resolve finds RESOURCE[.VERSION][.GROUP] in discovery. It returns kubectl's choice, and then one version
	// of every other resource with that name.
	Resolve(ctx context.Context, resource string) ([]Resource, error)
	// Discover returns the names of the resources that a group version serves.
	Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error)
	// Review reports whether the authorizer allows a request.
	Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error)
	// Handshake completes a TLS handshake, verified against serverName and the
	// PEM bundle ca (the system's roots if it is empty), and sends nothing.
	Handshake(ctx context.Context, to Endpoint, serverName string, ca []byte) error
	// FirstNotFound sends requests to a server that Handshake would accept, and returns the index of the first that it
	// answers with 404, or -1. Any other answer, and no answer, show nothing.
	FirstNotFound(ctx context.Context, to Endpoint, serverName string, ca []byte, requests []HookRequest) int
	// DryRun creates an object, or applies it if o has a name, without storing it. It returns the resulting JSON.
	DryRun(ctx context.Context, o Objects, object []byte, fieldValidation string) ([]byte, error)
	// LastLogLine is empty if the log cannot be read.
	LastLogLine(ctx context.Context, log ContainerLog) string
	// ProxySync says how often kube-proxy writes its rules, as of a few seconds ago.
	ProxySync(ctx context.Context) (kubeproxy.Sync, error)
	// APIServers returns a way to each of them, if the cluster has several.
	APIServers(ctx context.Context) APIServers
	// JobRuns returns what watches and Events have told of the Jobs with a name or with labels, also of deleted ones.
	JobRuns(ctx context.Context, jobs Objects) []jobrun.Run

	// ServerTime is the API server's time, which a laptop's may be far from. It may be behind, but is never ahead.
	ServerTime() time.Time
	// Lasted reports whether a fact, known to be at least age old, is at least d old. If not, a reader that repeats
	// the check does so when it will be. It forgets a fact that one evaluation does not mention.
	Lasted(fact string, age, d time.Duration) bool
	// LastSeen returns value or, if that is empty, the last one that an earlier evaluation gave for the key.
	LastSeen(key, value string) string
}

// Forgetful has the methods of a Reader that keeps nothing from one evaluation to the next.
type Forgetful struct{}

func (Forgetful) JobRuns(context.Context, Objects) []jobrun.Run { return nil }
func (Forgetful) Lasted(_ string, age, d time.Duration) bool    { return age >= d }
func (Forgetful) LastSeen(_, value string) string               { return value }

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
	Selector  string // a label selector
	Node      string // pods only: spec.nodeName
	// Events only: their involved object. A list by AboutName is for an object that is gone, and is not watched.
	About     types.UID
	AboutName string
	// MetadataOnly says that a List need return no more than each object's metadata.
	MetadataOnly bool
	// History says that a List is for what happened earlier, which no change alters. It is not watched.
	History bool
}

// CRDName holds the names by which people refer to a CustomResourceDefinition.
type CRDName struct {
	Name, Group, Plural string
	Singular            string   `json:"singular"`
	Kind                string   `json:"kind"`
	ShortNames          []string `json:"shortNames"`
}

// CRDSpec decodes no more of a CustomResourceDefinition than its names.
type CRDSpec struct {
	Spec struct {
		Names CRDName `json:"names"`
	} `json:"spec"`
}

// Names takes the CRD's full name, which is PLURAL.GROUP.
func (crd CRDSpec) Names(fullName string) CRDName {
	names := crd.Spec.Names
	names.Name = fullName
	names.Plural, names.Group, _ = strings.Cut(fullName, ".")
	return names
}

// Endpoint is somewhere a webhook should answer. Pod is set for one pod behind
// a Service, Service alone for the Service's cluster IP, and neither for any
// other address.
type Endpoint struct {
	Address                 string // host:port
	Namespace, Pod, Service string
}

// HookRequest is a POST of JSON to a webhook.
type HookRequest struct {
	URL  string // as the API server would ask for it; the Endpoint says where to connect
	Body string
}

// ContainerLog names the log of a run that has ended.
type ContainerLog struct {
	Namespace, Pod, Container string
	ContainerID               string // of that run
	Previous                  bool   // it is no longer the container's present state
}
