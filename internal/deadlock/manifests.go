package deadlock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/pkg/gates"
)

// Manifests is the cluster that some manifests would make, as far as a check can read it. The zero value is empty.
type Manifests struct {
	gates.Forgetful
	objects map[schema.GroupResource][]Manifest
}

// Manifest is one object. A cluster-scoped one may have any namespace.
type Manifest struct {
	schema.GroupVersionKind
	Namespace, Name string
	Labels          map[string]string
	JSON            []byte
}

var (
	errOffline = errors.New("there is no cluster")
	shortNames = map[string]string{"pvc": "persistentvolumeclaims", "deploy": "deployments", "po": "pods", "svc": "services", "cm": "configmaps", "sa": "serviceaccounts"}
)

// Add puts an object in the cluster.
func (m *Manifests) Add(object Manifest) {
	if m.objects == nil {
		m.objects = map[schema.GroupResource][]Manifest{}
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind)
	m.objects[resource.GroupResource()] = append(m.objects[resource.GroupResource()], object)
}

func (m *Manifests) Get(_ context.Context, o gates.Objects, into any) error {
	for _, object := range m.objects[o.Resource.GroupResource()] {
		if object.Name == o.Name && cmp.Or(o.Namespace, object.Namespace) == object.Namespace {
			return json.Unmarshal(object.JSON, into)
		}
	}
	return apierrors.NewNotFound(o.Resource.GroupResource(), o.Name)
}

func (m *Manifests) List(_ context.Context, o gates.Objects, each func([]byte) error) error {
	selector, err := labels.Parse(o.Selector)
	for _, object := range m.objects[o.Resource.GroupResource()] {
		if err == nil && cmp.Or(o.Namespace, object.Namespace) == object.Namespace && selector.Matches(labels.Set(object.Labels)) {
			err = each(object.JSON)
		}
	}
	return err
}

func (m *Manifests) CRDs(context.Context, string) (all []gates.CRDName, _ error) {
	for _, object := range m.objects[gates.CRDs.GroupResource()] {
		var crd gates.CRDSpec
		if json.Unmarshal(object.JSON, &crd) == nil {
			all = append(all, crd.Names(object.Name))
		}
	}
	return all, nil
}

// Resolve knows only the kinds that are among the manifests, and takes them to be namespaced.
func (m *Manifests) Resolve(_ context.Context, typed string) ([]gates.Resource, error) {
	name, group, _ := strings.Cut(strings.ToLower(typed), ".")
	for resource, objects := range m.objects {
		if slices.Contains([]string{resource.Resource, strings.ToLower(objects[0].Kind)}, cmp.Or(shortNames[name], name)) && cmp.Or(group, resource.Group) == resource.Group {
			return []gates.Resource{{GroupVersionResource: resource.WithVersion(objects[0].Version), Kind: objects[0].Kind, Namespaced: true}}, nil
		}
	}
	return nil, gates.ErrUnknownResource
}

func (*Manifests) Discover(context.Context, schema.GroupVersion) ([]string, error) {
	return nil, errOffline
}

func (*Manifests) Review(context.Context, authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	return false, errOffline
}

func (*Manifests) Handshake(context.Context, gates.Endpoint, string, []byte) error { return errOffline }

// FirstNotFound finds none.
func (*Manifests) FirstNotFound(context.Context, gates.Endpoint, string, []byte, []gates.HookRequest) int {
	return -1
}

func (*Manifests) DryRun(context.Context, gates.Objects, []byte, string) ([]byte, error) {
	return nil, errOffline
}

func (*Manifests) ListBindings(context.Context, gates.Objects, []rbacv1.Subject, func([]byte) error) error {
	return errOffline
}

func (*Manifests) ProxySync(context.Context) (kubeproxy.Sync, error) {
	return kubeproxy.Sync{}, errOffline
}

func (*Manifests) APIServers(context.Context) gates.APIServers            { return gates.APIServers{} }
func (*Manifests) Names(context.Context, gates.Objects) []string          { return nil }
func (*Manifests) LastLogLine(context.Context, gates.ContainerLog) string { return "" }
func (*Manifests) ServerTime() time.Time                                  { return time.Now() }
