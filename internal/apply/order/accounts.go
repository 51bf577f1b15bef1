package order

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/rbac"
)

// account is what the manifest gives one ServiceAccount, which need not be in it.
type account struct {
	// steps are the account, its bindings and their roles.
	steps []*Step
	rules []rbacv1.PolicyRule
	// definitions are the CRDs that the rules cover.
	definitions []*Step
}

func (p *planner) indexBindings() {
	p.bindings, p.accounts = map[string][]*Step{}, map[ID]*account{}
	for _, s := range slices.Concat(p.byKind[kindOf(gates.RoleBindings)], p.byKind[kindOf(gates.ClusterRoleBindings)]) {
		for _, subject := range decode[rbacv1.RoleBinding](s.JSON).Subjects {
			name := subject.Name
			if subject.Kind == rbacv1.ServiceAccountKind {
				name = rbac.Account{Namespace: cmp.Or(subject.Namespace, s.Namespace), Name: name}.Names()[0]
			}
			p.bindings[name] = append(p.bindings[name], s)
		}
	}
}

func (p *planner) accountOf(namespace string, pod corev1.PodTemplateSpec) *account {
	return p.account(namespace, cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default"))
}

func (p *planner) account(namespace, name string) *account {
	id := ID{kindOf(gates.ServiceAccounts), namespace, name}
	if known := p.accounts[id]; known != nil {
		return known
	}
	a := &account{steps: p.find(id.GroupKind, namespace, name)}
	p.accounts[id] = a
	for _, who := range (rbac.Account{Namespace: namespace, Name: name}).Names() {
		for _, binding := range p.bindings[who] {
			a.steps = append(a.steps, binding)
			if decode[rbacv1.RoleBinding](binding.JSON).RoleRef.Name == "cluster-admin" {
				a.rules = append(a.rules, rbacv1.PolicyRule{APIGroups: []string{rbacv1.APIGroupAll}, Resources: []string{rbacv1.ResourceAll}})
			}
			for _, role := range p.withAggregated(p.roleOf(binding)) {
				a.steps, a.rules = append(a.steps, role), append(a.rules, decode[rbacv1.Role](role.JSON).Rules...)
			}
		}
	}
	for _, crd := range p.byKind[definitionKind] {
		plural, group, _ := strings.Cut(crd.Name, ".")
		if slices.ContainsFunc(a.rules, func(rule rbacv1.PolicyRule) bool {
			return hasOrAny(rule.APIGroups, group) && hasOrAny(rule.Resources, plural)
		}) {
			a.definitions = append(a.definitions, crd)
		}
	}
	return a
}

func (p *planner) roleOf(binding *Step) []*Step {
	ref := decode[rbacv1.RoleBinding](binding.JSON).RoleRef
	if ref.Kind == gates.Roles.Kind {
		return p.find(kindOf(gates.Roles), binding.Namespace, ref.Name)
	}
	return p.find(kindOf(gates.ClusterRoles), "", ref.Name)
}

// withAggregated adds the ClusterRoles whose rules are gathered into the roles, at any depth.
func (p *planner) withAggregated(roles []*Step) []*Step {
	for i := 0; i < len(roles); i++ {
		for _, written := range orZero(decode[rbacv1.ClusterRole](roles[i].JSON).AggregationRule).ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			for _, other := range p.byKind[kindOf(gates.ClusterRoles)] {
				if err == nil && selector.Matches(other.labels) && !slices.Contains(roles, other) {
					roles = append(roles, other)
				}
			}
		}
	}
	return roles
}

// isGivenRightToWrite wants a rule that names the resource. A wildcard says nothing of what a workload is for.
func (p *planner) isGivenRightToWrite(workload *Step, resource schema.GroupResource) bool {
	grants := func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, resource.Group) && slices.Contains(rule.Resources, resource.Resource) &&
			(hasOrAny(rule.Verbs, "update") || hasOrAny(rule.Verbs, "patch"))
	}
	return slices.ContainsFunc(workload.pods, func(pod corev1.PodTemplateSpec) bool {
		return slices.ContainsFunc(p.accountOf(workload.Namespace, pod).rules, grants)
	})
}

// hasOrAny reports whether a rule's list has the item or a wildcard.
func hasOrAny[T ~string](list []T, item T) bool {
	return slices.Contains(list, item) || slices.Contains(list, "*")
}
