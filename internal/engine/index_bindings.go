package engine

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
	"k8s.io/apimachinery/pkg/watch"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/auth/rbac/validation"
)

var (
	roles               = rbacv1.SchemeGroupVersion.WithResource("roles")
	clusterRoles        = rbacv1.SchemeGroupVersion.WithResource("clusterroles")
	roleBindings        = rbacv1.SchemeGroupVersion.WithResource("rolebindings")
	clusterRoleBindings = rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings")

	// subjects is the scope of whom bindings name.
	subjects = scope{resource: schema.GroupVersionResource{Resource: "subjects of bindings"}}
)

const (
	byRole, bySubject = "role", "subject"
	// roleTimeout is short because other changes queue behind the read of a role.
	roleTimeout = 2 * time.Second
)

func subjectTopic(kind, name string) topic { return topic{subjects, kind + " " + name} }

// binding is what is kept of a RoleBinding or a ClusterRoleBinding.
type binding struct {
	metav1.ObjectMeta
	subjects []string // the names of their topics
	role     cache.ObjectName
}

func bindingOf(meta *metav1.ObjectMeta, all []rbacv1.Subject, role rbacv1.RoleRef) *binding {
	b := &binding{ObjectMeta: metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, ResourceVersion: meta.ResourceVersion}}
	if b.role.Name = role.Name; role.Kind == "Role" {
		b.role.Namespace = meta.Namespace
	}
	for _, s := range all {
		if s.Kind == rbacv1.ServiceAccountKind {
			b.subjects = append(b.subjects, subjectTopic(rbacv1.UserKind, "system:serviceaccount:"+cmp.Or(s.Namespace, meta.Namespace)+":"+s.Name).name)
		}
		// An account's name alone is for the check that finds a subject with the wrong namespace.
		if s.Kind != rbacv1.ServiceAccountKind || meta.Namespace != "" {
			b.subjects = append(b.subjects, subjectTopic(s.Kind, s.Name).name)
		}
	}
	return b
}

// grantsFor says which of its subjects' bindings concern an interest.
type grantsFor struct {
	namespace string
	request   *rbacv1.PolicyRule // of an access review that has been answered; otherwise all bindings do
	allowed   bool
}

// bindingIndex wakes those whom a changed binding names, or whom a changed role is bound to.
type bindingIndex struct {
	local, global index[*binding]
	followRoles   func()
	rbac          rbacclient.RbacV1Interface
	routes        *routes
}

func newBindingIndex(ctx context.Context, cfg *rest.Config, client metadata.Interface, r *routes) (*bindingIndex, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType = runtime.ContentTypeProtobuf
	rbac, err := rbacclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	x := &bindingIndex{rbac: rbac, routes: r}
	source := func(of schema.GroupVersionResource) cache.ListerWatcher {
		return cache.NewListWatchFromClient(rbac.RESTClient(), of.Resource, metav1.NamespaceAll, fields.Everything())
	}
	roleOf := func(b any) ([]string, error) { return []string{b.(*binding).role.String()}, nil }
	subjectsOf := func(b any) ([]string, error) { return b.(*binding).subjects, nil }
	changed := func(versions ...*binding) {
		x.wake(ctx, versions, func(covers, _ bool) bool { return covers })
	}
	x.local = newIndex(ctx, source(roleBindings), &rbacv1.RoleBinding{},
		func(b *rbacv1.RoleBinding) *binding { return bindingOf(&b.ObjectMeta, b.Subjects, b.RoleRef) },
		cache.Indexers{byRole: roleOf}, changed)
	x.global = newIndex(ctx, source(clusterRoleBindings), &rbacv1.ClusterRoleBinding{},
		func(b *rbacv1.ClusterRoleBinding) *binding { return bindingOf(&b.ObjectMeta, b.Subjects, b.RoleRef) },
		cache.Indexers{byRole: roleOf, bySubject: subjectsOf}, changed)
	x.followRoles = sync.OnceFunc(func() {
		for _, resource := range []schema.GroupVersionResource{roles, clusterRoles} {
			go metadataStream{
				client: client.Resource(resource),
				changed: func(_ watch.EventType, role *metav1.PartialObjectMetadata) {
					x.roleChanged(ctx, cache.MetaObjectToName(role))
				},
				works: func(broken error) {
					if broken == nil {
						r.wake(slices.DeleteFunc(r.within(subjects), func(in *interest) bool { return !in.hint }))
					}
				},
			}.follow(ctx)
		}
	})
	return x, nil
}

func (x *bindingIndex) usable(ctx context.Context) bool {
	if x == nil {
		return false
	}
	x.followRoles()
	x.global.start()
	return x.local.usable(ctx) && x.global.usable(ctx)
}

func (x *bindingIndex) roleChanged(ctx context.Context, role cache.ObjectName) {
	x.wake(ctx, slices.Concat(x.local.by(byRole, role.String()), x.global.by(byRole, role.String())),
		func(covers, allowed bool) bool { return covers != allowed })
}

// wake takes bindings of one role. Before it wakes a crowd, as a binding for all accounts would, it reads the role
// and leaves out the access reviews to which its rules do not matter.
func (x *bindingIndex) wake(ctx context.Context, bindings []*binding, matters func(covers, allowed bool) bool) {
	var audience []*interest
	for _, b := range bindings {
		topics := make([]topic, len(b.subjects))
		for i, name := range b.subjects {
			topics[i] = topic{subjects, name}
		}
		audience = append(audience, x.routes.find(topics, func(in *interest) bool { return b.Namespace == "" || b.Namespace == in.grants.namespace })...)
	}
	if isCrowd(audience) && bindings[0].role == bindings[len(bindings)-1].role {
		if rules, err := x.rulesOf(ctx, bindings[0].role); err == nil || apierrors.IsNotFound(err) {
			x.routes.update(func() {
				audience = slices.DeleteFunc(audience, func(in *interest) bool {
					if in.grants.request == nil {
						return false
					}
					covers, _ := validation.Covers(rules, []rbacv1.PolicyRule{*in.grants.request})
					return !matters(covers, in.grants.allowed)
				})
			})
		}
	}
	x.routes.wake(audience)
}

func (x *bindingIndex) rulesOf(ctx context.Context, name cache.ObjectName) ([]rbacv1.PolicyRule, error) {
	ctx, cancel := context.WithTimeout(ctx, roleTimeout)
	defer cancel()
	if name.Namespace == "" {
		role, err := x.rbac.ClusterRoles().Get(ctx, name.Name, metav1.GetOptions{})
		return role.Rules, err
	}
	role, err := x.rbac.Roles(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	return role.Rules, err
}
