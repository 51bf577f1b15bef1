package watch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/auth/rbac/validation"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/pkg/gates"
)

const (
	// Up to FewBindings in the cluster, or beyond manyBindings for one subject, a list is as quick as reading each.
	FewBindings  = 200
	manyBindings = 16

	byRole, bySubject = "role", "subject"
	// roleTimeout is short because other changes queue behind the read of a role.
	roleTimeout = 2 * time.Second
)

var subjects = Scope{Resource: schema.GroupVersionResource{Resource: "subjects of bindings"}}

// SubjectTopic changes with the bindings that name a subject, and with their roles.
func SubjectTopic(kind, name string) Topic { return Topic{subjects, kind + " " + name} }

// accessReview is a SubjectAccessReview that has been answered.
type accessReview struct {
	request rbacv1.PolicyRule
	allowed bool
}

// Reviewed narrows an interest in subjects to the changes that could alter the answer to one request.
func (r *Registry) Reviewed(in *Interest, request rbacv1.PolicyRule, allowed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in.review = &accessReview{request, allowed}
}

// binding is what is kept of a RoleBinding or a ClusterRoleBinding.
type binding struct {
	metav1.ObjectMeta
	subjects []string // the names of their topics
	role     cache.ObjectName
}

func bindingOf(meta *metav1.ObjectMeta, all []rbacv1.Subject, role rbacv1.RoleRef) *binding {
	b := &binding{ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion}}
	b.role.Name = role.Name
	if role.Kind == "Role" {
		b.role.Namespace = meta.Namespace
	}
	for _, s := range all {
		if s.Kind == rbacv1.ServiceAccountKind {
			b.subjects = append(b.subjects, SubjectTopic(rbacv1.UserKind, "system:serviceaccount:"+cmp.Or(s.Namespace, meta.Namespace)+":"+s.Name).Name)
		}
		// An account's name alone is for the check that finds a subject with the wrong namespace.
		if s.Kind != rbacv1.ServiceAccountKind || meta.Namespace != "" {
			b.subjects = append(b.subjects, SubjectTopic(s.Kind, s.Name).Name)
		}
	}
	return b
}

// BindingIndex wakes the queries about the subjects of a changed binding, or of a changed role's bindings.
type BindingIndex struct {
	namespaced, clusterWide index[*binding]
	watchRoles              func()
	rbac                    rbacclient.RbacV1Interface
	registry                *Registry
}

// NewBindingIndex makes no request before the first call of Usable.
func NewBindingIndex(ctx context.Context, cfg *rest.Config, client metadata.Interface, registry *Registry) (*BindingIndex, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType = runtime.ContentTypeProtobuf
	rbac, err := rbacclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	x := &BindingIndex{rbac: rbac, registry: registry}
	source := func(of gates.Resource) cache.ListerWatcher {
		return cache.NewListWatchFromClient(rbac.RESTClient(), of.Resource, metav1.NamespaceAll, fields.Everything())
	}
	roleOf := func(b any) ([]string, error) { return []string{b.(*binding).role.String()}, nil }
	subjectsOf := func(b any) ([]string, error) { return b.(*binding).subjects, nil }
	changed := func(versions ...*binding) {
		x.wake(ctx, versions, func(covers, _ bool) bool { return covers })
	}
	x.namespaced = newIndex(ctx, source(gates.RoleBindings), &rbacv1.RoleBinding{},
		func(b *rbacv1.RoleBinding) *binding { return bindingOf(&b.ObjectMeta, b.Subjects, b.RoleRef) },
		cache.Indexers{byRole: roleOf}, changed)
	x.clusterWide = newIndex(ctx, source(gates.ClusterRoleBindings), &rbacv1.ClusterRoleBinding{},
		func(b *rbacv1.ClusterRoleBinding) *binding { return bindingOf(&b.ObjectMeta, b.Subjects, b.RoleRef) },
		cache.Indexers{byRole: roleOf, bySubject: subjectsOf}, changed)
	x.watchRoles = sync.OnceFunc(func() {
		for _, resource := range []gates.Resource{gates.Roles, gates.ClusterRoles} {
			go metadataStream{
				client: client.Resource(resource.GroupVersionResource),
				onEvent: func(_ apiwatch.EventType, role *metav1.PartialObjectMetadata) {
					x.roleChanged(ctx, cache.MetaObjectToName(role))
				},
				onStart: func() {
					registry.Wake(slices.DeleteFunc(registry.within(subjects), func(in *Interest) bool { return !in.Hint }))
				},
			}.run(ctx)
		}
	})
	return x, nil
}

// Usable starts the index and waits for its first lists. A nil index is not usable.
func (x *BindingIndex) Usable(ctx context.Context) bool {
	if x == nil {
		return false
	}
	x.watchRoles()
	x.clusterWide.start()
	return x.namespaced.usable(ctx) && x.clusterWide.usable(ctx)
}

// Names returns the ClusterRoleBindings that name any of the subjects. It returns false if the caller should list instead.
func (x *BindingIndex) Names(ctx context.Context, live *cluster.Cluster, resource schema.GroupVersionResource, of []Topic) (names []string, ok bool) {
	if resource != gates.ClusterRoleBindings.GroupVersionResource || len(x.clusterWide.GetStore().ListKeys()) <= FewBindings || !x.clusterWide.caughtUp(ctx, live, resource) {
		return nil, false
	}
	for _, subject := range of {
		for _, b := range x.clusterWide.by(bySubject, subject.Name) {
			names = append(names, b.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), len(names) <= manyBindings
}

func (x *BindingIndex) roleChanged(ctx context.Context, role cache.ObjectName) {
	x.wake(ctx, slices.Concat(x.namespaced.by(byRole, role.String()), x.clusterWide.by(byRole, role.String())),
		func(covers, allowed bool) bool { return covers != allowed })
}

// wake takes bindings of one role. If they affect many queries, as a binding for all accounts does, it reads the role
// and leaves out the access reviews to which its rules do not matter.
func (x *BindingIndex) wake(ctx context.Context, bindings []*binding, matters func(covers, allowed bool) bool) {
	var affected []*Interest
	for _, b := range bindings {
		topics := make([]Topic, len(b.subjects))
		for i, name := range b.subjects {
			topics[i] = Topic{subjects, name}
		}
		affected = append(affected, x.registry.find(topics, func(in *Interest) bool { return b.Namespace == "" || b.Namespace == in.GrantsIn })...)
	}
	if AffectMany(affected) && bindings[0].role == bindings[len(bindings)-1].role {
		if rules, err := x.rulesOf(ctx, bindings[0].role); err == nil || apierrors.IsNotFound(err) {
			x.registry.mu.Lock()
			affected = slices.DeleteFunc(affected, func(in *Interest) bool {
				if in.review == nil {
					return false
				}
				covers, _ := validation.Covers(rules, []rbacv1.PolicyRule{in.review.request})
				return !matters(covers, in.review.allowed)
			})
			x.registry.mu.Unlock()
		}
	}
	x.registry.Wake(affected)
}

func (x *BindingIndex) rulesOf(ctx context.Context, name cache.ObjectName) ([]rbacv1.PolicyRule, error) {
	ctx, cancel := context.WithTimeout(ctx, roleTimeout)
	defer cancel()
	if name.Namespace == "" {
		role, err := x.rbac.ClusterRoles().Get(ctx, name.Name, metav1.GetOptions{})
		return role.Rules, err
	}
	role, err := x.rbac.Roles(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	return role.Rules, err
}
