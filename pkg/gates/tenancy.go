package gates

import "context"

// mayNeedReview decides whether the answer can depend on the pod's account.
func (q Query) mayNeedReview(home string) bool {
	switch {
	case kinds[q.r.Kind].public:
		return false
	case q.r.CEL != "", q.r.Subject != "":
		return true
	case q.policy.AllowCrossNamespace:
		return false
	}
	// Only discovery can tell whether a named resource is cluster-scoped, or name= is a namespace.
	return q.r.Resource != "" || q.r.ResourceName != "" || q.namespace != home || q.r.In != "" && q.r.In != home
}

// refusals are the reasons with which admit turns a pod away.
var refusals = []string{reasonCrossNamespaceNotAllowed, reasonReadNotAllowed, reasonSecretsNotAllowed}

// admit applies the tenancy rules, and is Ready if the pod may ask. It does not
// read the target, so a refusal says nothing about it.
func (c *check) admit(ctx context.Context) (Result, error) {
	if needed, guarded := c.neededRight(); guarded {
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
			withHint("An administrator can allow it: %s", c.policy.Grant.enable("allowSecrets")), nil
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
	if c.r.Subject == "" {
		admitted[""], admitted[c.asker.namespace] = true, true
	}
	for _, p := range requests {
		if admitted[p.namespace] {
			continue
		}
		needed := accessReviews.ref("", "").permission("create")
		allowed, err := c.review(ctx, c.asker.subject(), needed)
		if err == nil && !allowed && c.r.Subject != "" && p.namespace != "" {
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

// neededRight is what the pod's account must be allowed to do by itself, if anything. For subject=, see admitReviews.
func (c *check) neededRight() (permission, bool) {
	home := c.asker.namespace
	outside := c.target.namespace != home || c.r.In != "" && c.r.In != home
	switch {
	case c.asker == account{}, c.r.Subject != "", !outside && c.r.CEL == "":
		return permission{}, false
	case c.target.resource == serviceAccounts && c.r.Resource == "":
		return accessReviews.ref("", "").permission("create"), true
	case c.r.Selector != "":
		return c.target.permission("list"), true
	}
	return c.target.permission("get"), true
}

func (c *check) refusal(needed permission) Result {
	grant := needed.grantTo(c.asker)
	if c.r.Subject != "" {
		return waiting("ReviewNotAllowed", "this asks what a %s may do, and account %s may not %s", c.r.Subject, c.asker, needed).
			withHint("Grant it: %s", grant)
	}
	if c.r.CEL != "" {
		return waiting(reasonReadNotAllowed, "cel= reads the object, and account %s may not %s", c.asker, needed).
			withHint("Grant it: %s", grant)
	}
	return waiting(reasonCrossNamespaceNotAllowed, "this is outside the pod's namespace, and account %s may not %s", c.asker, needed).
		withHint("Grant it: %s  Or let every pod ask: %s", grant, c.policy.Grant.enable("allowCrossNamespace"))
}

func (r ref) isSecret() bool {
	return r.resource.GroupResource() == secrets.GroupResource()
}
