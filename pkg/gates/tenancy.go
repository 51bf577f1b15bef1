package gates

import (
	"context"

	"ready.io/readygate/pkg/requires"
)

// mayNeedReview decides whether the answer can depend on the pod's account.
func (q Query) mayNeedReview(home string) bool {
	switch {
	case kinds[q.r.Kind].public:
		return false
	case q.r.Test.CEL != "", q.r.RBAC.Subject != "", q.r.Resource != "" && q.r.Name == requires.Every:
		return true
	case q.policy.AllowCrossNamespace:
		return false
	}
	// Only discovery can tell whether a named resource is cluster-scoped, or name= is a namespace. A release may hold anything.
	return q.r.Kind == requires.Helm || q.r.Resource != "" || q.r.RBAC.ResourceName != "" || q.namespace != home || q.r.RBAC.In != "" && q.r.RBAC.In != home
}

// refusals are the reasons with which admit turns a pod away.
var refusals = []string{reasonCrossNamespaceNotAllowed, reasonReadNotAllowed, reasonSecretsNotAllowed}

// admit applies the tenancy rules, and is Ready if the pod may ask. It does not
// read the target, so a refusal says nothing about it.
func (c *check) admit(ctx context.Context) (Result, error) {
	for _, needed := range c.neededRights() {
		allowed, err := c.review(ctx, c.asker.subject(), needed)
		if err != nil {
			return Result{}, err
		}
		if !allowed {
			return c.refusal(needed), nil
		}
		c.mayQuote = true
	}
	if c.target.isSecret() && !c.policy.AllowSecrets {
		return waiting(reasonSecretsNotAllowed, "this installation does not read Secrets").
			withHint("An administrator can allow it: %s", c.policy.Grant.Enable("allowSecrets")), nil
	}
	return ready(), nil
}

// admitReviews applies the rules that depend on where the requests of can= are checked. What a user or a group
// may do is told only to an account that could ask the API server for itself, whatever the policy.
func (c *check) admitReviews(ctx context.Context, requests []permission) (Result, error) {
	// An account that admit has let through has the right already.
	if c.asker == (account{}) || c.mayQuote {
		return ready(), nil
	}
	admitted := map[string]bool{}
	if c.r.RBAC.Subject == "" {
		admitted[""], admitted[c.asker.namespace] = true, true
	}
	for _, p := range requests {
		if admitted[p.namespace] {
			continue
		}
		needed := accessReviews.ref("", "").permission("create")
		allowed, err := c.review(ctx, c.asker.subject(), needed)
		if err == nil && !allowed && c.r.RBAC.Subject != "" && p.namespace != "" {
			needed = localAccessReviews.ref(p.namespace, "").permission("create")
			allowed, err = c.review(ctx, c.asker.subject(), needed)
		}
		if err != nil || !allowed {
			return c.refusal(needed), err
		}
		admitted[p.namespace] = true
	}
	return ready(), nil
}

// neededRights are what the pod's account must be allowed to do by itself, if anything. For subject=, see admitReviews.
func (c *check) neededRights() (needed []permission) {
	home := c.asker.namespace
	outside := c.target.namespace != home || c.r.RBAC.In != "" && c.r.RBAC.In != home
	switch {
	case c.asker == account{}, c.r.RBAC.Subject != "":
	case c.r.Test.CEL == "" && !c.listsSecrets() && (!outside || c.policy.AllowCrossNamespace):
	case c.target.resource == serviceAccounts && c.r.Resource == "":
		needed = append(needed, accessReviews.ref("", "").permission("create"))
	case c.r.Kind == requires.Namespace:
		for _, resource := range workloadKinds {
			needed = append(needed, resource.ref(c.namespace, "").permission("list"))
		}
	case c.r.Selector != "" || c.r.IsSet():
		needed = append(needed, c.target.permission("list"))
	default:
		needed = append(needed, c.target.permission("get"))
	}
	return needed
}

// listsSecrets is true if a blocker would tell the names of Secrets that the pod did not name.
func (c *check) listsSecrets() bool {
	return c.target.isSecret() && c.r.Name == requires.Every && !c.set.member
}

func (c *check) refusal(needed permission) Result {
	grant := needed.grantTo(c.asker)
	if c.r.RBAC.Subject != "" {
		return waiting("ReviewNotAllowed", "this asks what a %s may do, and account %s may not %s", c.r.RBAC.Subject, c.asker, needed).
			withHint("Grant it: %s", grant)
	}
	if c.r.Test.CEL != "" {
		return waiting(reasonReadNotAllowed, "cel= reads the object, and account %s may not %s", c.asker, needed).
			withHint("Grant it: %s", grant)
	}
	if c.listsSecrets() {
		return waiting(reasonReadNotAllowed, "this names Secrets, and account %s may not %s", c.asker, needed).withHint("Grant it: %s", grant)
	}
	return waiting(reasonCrossNamespaceNotAllowed, "this is outside the pod's namespace, and account %s may not %s", c.asker, needed).
		withHint("Grant it: %s  Or let every pod ask: %s", grant, c.policy.Grant.Enable("allowCrossNamespace"))
}

func (r ref) isSecret() bool {
	return r.resource.GroupResource() == secrets.GroupResource()
}
