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

// eachBinding visits the bindings that apply in a namespace, or with none at cluster scope.
// It leaves out most of those that have nothing to do with the subject.
func (c *check) eachBinding(ctx context.Context, s subject, namespace string, visit func(*binding)) error {
	wanted := mayMention(s.name, cmp.Or(s.group, s.name))
	if namespace != "" {
		if err := listIf(ctx, c, roleBindings.ref(namespace, "").objects(), wanted, visit); err != nil {
			return err
		}
	}
	return listIf(ctx, c, clusterRoleBindings.ref("", "").objects(), wanted, visit)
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
