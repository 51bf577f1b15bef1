// Package rbac checks what an account, a user or a group may do.
package rbac

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

type check struct {
	reader gates.Reader
	gates.Target
}

// Check serves rbac:.
func Check(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	if t.RBAC.Subject != "" {
		return c.can(ctx, userOrGroup(t.RBAC.Subject, t.Object.Name))
	}
	a := Account{t.Object.Namespace, t.Object.Name}
	var serviceAccount metav1.PartialObjectMetadata
	return gates.WhenPresent(ctx, reader, t, &serviceAccount, func() (result gates.Result, err error) {
		if len(t.RBAC.Can) > 0 {
			result, err = c.can(ctx, a.Subject())
		} else {
			result, err = c.bindingsWork(ctx, a)
		}
		return gates.AllOf(gates.Holds(serviceAccount.UID), result), err
	})
}

func (c check) bindingsWork(ctx context.Context, a Account) (gates.Result, error) {
	var own, nearMisses []*binding
	err := c.eachBinding(ctx, a.Subject(), a.Namespace, func(b *binding) {
		if b.names(a.Subject()) {
			own = append(own, b)
		} else if b.namesNamesake(a) {
			nearMisses = append(nearMisses, b)
		}
	})
	switch {
	case err != nil:
		return gates.Result{}, err
	case len(own) == 0 && len(nearMisses) > 0:
		return gates.Waits("WrongSubjectNamespace", "%s names an account %s, but in another namespace", nearMisses[0].ref(), a.Name).
			WithHint("Set the subject's namespace to %s.", a.Namespace), nil
	case len(own) == 0:
		return gates.Waits("NoBinding", "no ClusterRoleBinding, and no RoleBinding in namespace %s, names account %s", a.Namespace, a).
			WithHint("Bind it to a role. For a right granted through a group or in another namespace, use can= and in=."), nil
	}
	parts := make([]gates.Result, len(own))
	for i, b := range own {
		parts[i], err = c.bindingWorks(ctx, a, b)
		if err != nil {
			return gates.Result{}, err
		}
	}
	return gates.AllOf(parts...), nil
}

func (c check) bindingWorks(ctx context.Context, a Account, b *binding) (gates.Result, error) {
	if b.DeletionTimestamp != nil {
		return gates.Waits("BindingTerminating", "%s is being deleted", b.ref()).WithHint("%s", gates.Terminating(b.ref()).Hint), nil
	}
	var role rbacv1.ClusterRole
	switch found, err := gates.Get(ctx, c.reader, b.role(), &role); {
	case err != nil:
		return gates.Result{}, err
	case !found:
		return gates.Waits("RoleNotFound", "%s refers to %s, which does not exist", b.ref(), b.role()).
			WithHint("Create the role, or correct the binding's roleRef."), nil
	case role.DeletionTimestamp != nil:
		return gates.Waits("RoleTerminating", "%s is being deleted", b.role()).WithHint("%s", gates.Terminating(b.role()).Hint), nil
	case len(role.Rules) == 0:
		return c.emptyRole(ctx, b, &role)
	}
	sample, ok := samplePermission(role.Rules, b.Namespace)
	if !ok {
		return gates.Waits("BindingGrantsNothing", "%s has only nonResourceURLs, which %s cannot grant", b.role(), b.ref()).
			WithHint("Use a ClusterRoleBinding."), nil
	}
	switch allowed, err := Review(ctx, c.reader, a.Subject(), sample); {
	case err != nil:
		return gates.Result{}, err
	case !allowed:
		return gates.Waits("NotYetAuthorized", "%s lets the account %s, but the authorizer still refuses", b.ref(), sample).
			WithHint("This should pass in a moment; if not, another authorizer denies it."), nil
	}
	return gates.AllOf(gates.Holds(b.UID, role.UID), c.grantedEverywhere(ctx, a, b, &role, sample)), nil
}

// grantedEverywhere also wants both objects loaded, since an older rule or another binding may allow the sample.
func (c check) grantedEverywhere(ctx context.Context, a Account, b *binding, role *rbacv1.ClusterRole, sample gates.Permission) gates.Result {
	bound, filled := gates.LastChangeTo(c.reader, b.ref(), b), gates.LastChangeTo(c.reader, b.role(), role, role.Rules)
	grant := gates.Change{What: "the grant of " + b.ref().String(), ID: bound.ID + filled.ID, Age: min(bound.Age, filled.Age)}
	allows := func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		allowed, err := Review(ctx, server, a.Subject(), sample)
		return grant.Known(allowed), err
	}
	return grant.OnEveryServer(ctx, c.reader, allows, bound.IsLoaded(c.reader, b.ref(), b), filled.IsLoaded(c.reader, b.role(), role))
}

// emptyRole is idle unless rules are on their way: charts bind a role that stays empty until some feature is on, or someone extends it.
func (c check) emptyRole(ctx context.Context, b *binding, role *rbacv1.ClusterRole) (gates.Result, error) {
	const idle = "is bound to a role that has no rules"
	if role.AggregationRule == nil {
		return gates.Waits("RoleEmpty", "%s has no rules", b.role()).WithHint("Add rules to it, or delete %s.", b.ref()).Intended(idle), nil
	}
	unfilled := gates.Waits("RoleNotAggregated", "aggregated %s has no rules yet", b.role()).
		WithHint("It gets rules once another ClusterRole has the labels that its aggregationRule selects.")
	if coming, err := c.hasRulesToGather(ctx, role.AggregationRule); coming || err != nil {
		return unfilled, err
	}
	return unfilled.Intended(idle), nil
}

func (c check) hasRulesToGather(ctx context.Context, rule *rbacv1.AggregationRule) (found bool, err error) {
	for _, labels := range rule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&labels)
		if err != nil {
			return false, err
		}
		sources := gates.ClusterRoles.Ref("", "").Objects()
		sources.Selector = selector.String()
		if err := gates.List(ctx, c.reader, sources, func(source *rbacv1.ClusterRole) { found = found || len(source.Rules) > 0 }); err != nil {
			return false, err
		}
	}
	return found, nil
}

// samplePermission picks a request that the rules allow. It prefers the last
// rule, the likeliest to be new. Wildcards stay: a rule's * matches a review's.
func samplePermission(rules []rbacv1.PolicyRule, namespace string) (gates.Permission, bool) {
	for _, rule := range slices.Backward(rules) {
		switch {
		case len(rule.Verbs) == 0:
		case len(rule.Resources) > 0 && len(rule.APIGroups) > 0:
			resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
			p := gates.Permission{
				Verb: rule.Verbs[0], Resource: schema.GroupResource{Group: rule.APIGroups[0], Resource: resource},
				Subresource: subresource, Namespace: namespace,
			}
			if len(rule.ResourceNames) > 0 {
				p.Name = rule.ResourceNames[0]
			}
			return p, true
		case len(rule.NonResourceURLs) > 0 && namespace == "":
			return gates.Permission{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}, true
		}
	}
	return gates.Permission{}, false
}
