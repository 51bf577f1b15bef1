package gates

import (
	"cmp"
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	metav1.ObjectMeta `json:"metadata"`
	Subjects          []rbacv1.Subject `json:"subjects"`
	RoleRef           rbacv1.RoleRef   `json:"roleRef"`
}

// bindingIndex is a Cluster that knows which bindings name whom.
type bindingIndex interface {
	// ListBindings is List, but may leave out the bindings that name none of the subjects.
	// An account counts as its user and, in a RoleBinding, also as an account of that name in any namespace.
	ListBindings(ctx context.Context, o Objects, subjects []rbacv1.Subject, each func(item []byte) error) error
}

// eachBinding visits the bindings that apply in a namespace, or with none at cluster scope.
// It leaves out most of those that have nothing to do with the subject.
func (c *check) eachBinding(ctx context.Context, s subject, namespace string, visit func(*binding)) error {
	list := c.cluster.List
	if index, ok := c.cluster.(bindingIndex); ok {
		named := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.user}, {Kind: rbacv1.GroupKind, Name: s.group}, {Kind: rbacv1.ServiceAccountKind, Name: s.name}}
		list = func(ctx context.Context, o Objects, each func([]byte) error) error {
			return index.ListBindings(ctx, o, named, each)
		}
	}
	decode := decodeIf(mayMention(s.name, cmp.Or(s.group, s.name)), visit)
	in := func(r ref) error { return whileTrying(r.permission("list"), list(ctx, r.objects(), decode)) }
	if namespace != "" {
		if err := in(roleBindings.ref(namespace, "")); err != nil {
			return err
		}
	}
	return in(clusterRoleBindings.ref("", ""))
}

func (b *binding) names(who subject) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.UserKind && s.Name == who.user ||
			s.Kind == rbacv1.ServiceAccountKind && account{cmp.Or(s.Namespace, b.Namespace), s.Name}.user() == who.user
	})
}

func (b *binding) namesGroupOf(who subject) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.GroupKind && s.Name == who.group })
}

// namesNamesake ignores ClusterRoleBindings, which may be another tenant's.
func (b *binding) namesNamesake(a account) bool {
	return b.Namespace != "" && slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && s.Name == a.name
	})
}

func (b *binding) ref() ref {
	if b.Namespace == "" {
		return clusterRoleBindings.ref("", b.Name)
	}
	return roleBindings.ref(b.Namespace, b.Name)
}

func (b *binding) role() ref {
	if b.RoleRef.Kind == roles.Kind {
		return roles.ref(b.Namespace, b.RoleRef.Name)
	}
	return clusterRoles.ref("", b.RoleRef.Name)
}
