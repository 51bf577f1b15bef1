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
// It leaves out most of those that have nothing to do with the account.
func (c *check) eachBinding(ctx context.Context, a account, namespace string, visit func(*binding)) error {
	wanted := mayMention(a.name, a.namespaceGroup())
	if namespace != "" {
		if err := listIf(ctx, c, roleBindings.ref(namespace, "").objects(), wanted, visit); err != nil {
			return err
		}
	}
	return listIf(ctx, c, clusterRoleBindings.ref("", "").objects(), wanted, visit)
}

func (b *binding) names(a account) bool {
	return slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
		return s.Kind == rbacv1.UserKind && s.Name == a.user() ||
			s.Kind == rbacv1.ServiceAccountKind && s.Name == a.name && cmp.Or(s.Namespace, b.Namespace) == a.namespace
	})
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
