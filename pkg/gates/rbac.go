package gates

import (
	"context"
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func (c *check) rbac(ctx context.Context) (Result, error) {
	if c.r.RBAC.Subject != "" {
		if len(c.r.RBAC.Can) == 0 {
			return c.invalid(errors.New("subject= needs can=")), nil
		}
		return c.can(ctx, userOrGroup(c.r.RBAC.Subject, c.r.Name))
	}
	var serviceAccount metav1.PartialObjectMetadata
	return c.whenPresent(ctx, c.target, &serviceAccount, func() (result Result, err error) {
		if a := (account{c.namespace, c.r.Name}); len(c.r.RBAC.Can) > 0 {
			result, err = c.can(ctx, a.subject())
		} else {
			result, err = c.bindingsWork(ctx, a)
		}
		return AllOf(ready(serviceAccount.UID), result), err
	})
}

func (c *check) bindingsWork(ctx context.Context, a account) (Result, error) {
	var own, nearMisses []*binding
	err := c.eachBinding(ctx, a.subject(), a.namespace, func(b *binding) {
		if b.names(a.subject()) {
			own = append(own, b)
		} else if b.namesNamesake(a) {
			nearMisses = append(nearMisses, b)
		}
	})
	switch {
	case err != nil:
		return Result{}, err
	case len(own) == 0 && len(nearMisses) > 0:
		return waiting("WrongSubjectNamespace", "%s names an account %s, but in another namespace", nearMisses[0].ref(), a.name).
			withHint("Set the subject's namespace to %s.", a.namespace), nil
	case len(own) == 0:
		return waiting("NoBinding", "no ClusterRoleBinding, and no RoleBinding in namespace %s, names account %s", a.namespace, a).
			withHint("Bind it to a role. For a right granted through a group or in another namespace, use can= and in=."), nil
	}
	parts := make([]Result, len(own))
	for i, b := range own {
		if parts[i], err = c.bindingWorks(ctx, a, b); err != nil {
			return Result{}, err
		}
	}
	return AllOf(parts...), nil
}

func (c *check) bindingWorks(ctx context.Context, a account, b *binding) (Result, error) {
	if b.DeletionTimestamp != nil {
		return waiting("BindingTerminating", "%s is being deleted", b.ref()).withHint("%s", terminating(b.ref()).Hint), nil
	}
	var role rbacv1.ClusterRole
	switch found, err := c.get(ctx, b.role(), &role); {
	case err != nil:
		return Result{}, err
	case !found:
		return waiting("RoleNotFound", "%s refers to %s, which does not exist", b.ref(), b.role()).
			withHint("Create the role, or correct the binding's roleRef."), nil
	case role.DeletionTimestamp != nil:
		return waiting("RoleTerminating", "%s is being deleted", b.role()).withHint("%s", terminating(b.role()).Hint), nil
	case len(role.Rules) == 0:
		return c.emptyRoleWorks(ctx, b, &role)
	}
	sample, ok := samplePermission(role.Rules, b.Namespace)
	if !ok {
		return waiting("BindingGrantsNothing", "%s has only nonResourceURLs, which %s cannot grant", b.role(), b.ref()).
			withHint("Use a ClusterRoleBinding."), nil
	}
	switch allowed, err := c.review(ctx, a.subject(), sample); {
	case err != nil:
		return Result{}, err
	case !allowed:
		return waiting("NotYetAuthorized", "%s lets the account %s, but the authorizer still refuses", b.ref(), sample).
			withHint("This should pass in a moment; if not, another authorizer denies it."), nil
	}
	return ready(b.UID, role.UID), nil
}

// emptyRoleWorks passes only in a set: charts bind a role that stays empty unless some feature is on, or someone extends it.
func (c *check) emptyRoleWorks(ctx context.Context, b *binding, role *rbacv1.ClusterRole) (Result, error) {
	unfilled := waiting("RoleNotAggregated", "aggregated %s has no rules yet", b.role()).
		withHint("It fills once a ClusterRole carries the labels of its aggregationRule.")
	switch {
	case role.AggregationRule == nil && !c.set.member:
		return waiting("RoleEmpty", "%s has no rules", b.role()).withHint("Add rules to it, or delete %s.", b.ref()), nil
	case !c.set.member:
		return unfilled, nil
	case role.AggregationRule != nil:
		if coming, err := c.hasRulesToGather(ctx, role.AggregationRule); coming || err != nil {
			return unfilled, err
		}
	}
	result := ready(b.UID, role.UID)
	result.emptyRole = true
	return result, nil
}

func (c *check) hasRulesToGather(ctx context.Context, rule *rbacv1.AggregationRule) (found bool, err error) {
	for _, labels := range rule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&labels)
		if err != nil {
			return false, err
		}
		sources := clusterRoles.ref("", "").objects()
		sources.Selector = selector.String()
		if err := list(ctx, c, sources, func(source *rbacv1.ClusterRole) { found = found || len(source.Rules) > 0 }); err != nil {
			return false, err
		}
	}
	return found, nil
}

// samplePermission picks a request that the rules allow. It prefers the last
// rule, the likeliest to be new. Wildcards stay: a rule's * matches a review's.
func samplePermission(rules []rbacv1.PolicyRule, namespace string) (permission, bool) {
	for _, rule := range slices.Backward(rules) {
		switch {
		case len(rule.Verbs) == 0:
		case len(rule.Resources) > 0 && len(rule.APIGroups) > 0:
			resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
			p := permission{
				verb: rule.Verbs[0], resource: schema.GroupResource{Group: rule.APIGroups[0], Resource: resource},
				subresource: subresource, namespace: namespace,
			}
			if len(rule.ResourceNames) > 0 {
				p.name = rule.ResourceNames[0]
			}
			return p, true
		case len(rule.NonResourceURLs) > 0 && namespace == "":
			return permission{verb: rule.Verbs[0], path: rule.NonResourceURLs[0]}, true
		}
	}
	return permission{}, false
}
