package rbac

import (
	"cmp"
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	metav1.ObjectMeta `json:"metadata"`
	Subjects          []rbacv1.Subject `json:"subjects"`
	RoleRef           rbacv1.RoleRef   `json:"roleRef"`
}

// eachBinding visits the bindings that apply in a namespace, or with none at cluster scope.
// It leaves out most of those that have nothing to do with the subject.
func (c check) eachBinding(ctx context.Context, s Subject, namespace string, visit func(*binding)) error {
	named := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.user}, {Kind: rbacv1.GroupKind, Name: s.group}, {Kind: rbacv1.ServiceAccountKind, Name: s.name}}
	decode := gates.DecodeIf(gates.MayMention(s.name, cmp.Or(s.group, s.name)), visit)
	in := func(r gates.Ref) error {
		return gates.WhileTrying(r.Permission("list"), c.reader.ListBindings(ctx, r.Objects(), named, decode))
	}
	if namespace != "" {
		if err := in(gates.RoleBindings.Ref(namespace, "")); err != nil {
			return err
		}
	}
	return in(gates.ClusterRoleBindings.Ref("", ""))
}

func (b *binding) names(who Subject) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.UserKind && s.Name == who.user ||
			s.Kind == rbacv1.ServiceAccountKind && Account{cmp.Or(s.Namespace, b.Namespace), s.Name}.user() == who.user
	})
}

func (b *binding) namesGroupOf(who Subject) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool { return s.Kind == rbacv1.GroupKind && s.Name == who.group })
}

// namesNamesake ignores ClusterRoleBindings, which may be another tenant's.
func (b *binding) namesNamesake(a Account) bool {
	return b.Namespace != "" && slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.ServiceAccountKind && s.Name == a.Name
	})
}

func (b *binding) ref() gates.Ref {
	if b.Namespace == "" {
		return gates.ClusterRoleBindings.Ref("", b.Name)
	}
	return gates.RoleBindings.Ref(b.Namespace, b.Name)
}

func (b *binding) role() gates.Ref {
	if b.RoleRef.Kind == gates.Roles.Kind {
		return gates.Roles.Ref(b.Namespace, b.RoleRef.Name)
	}
	return gates.ClusterRoles.Ref("", b.RoleRef.Name)
}
