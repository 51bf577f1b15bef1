package gates

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
)

// account is a ServiceAccount.
type account struct{ namespace, name string }

func (a account) String() string { return a.namespace + "/" + a.name }

func (a account) user() string { return "system:serviceaccount:" + a.namespace + ":" + a.name }

func (a account) namespaceGroup() string { return "system:serviceaccounts:" + a.namespace }

// asks lists the groups itself: the API server adds none to a review.
func (a account) asks(p permission) authorizationv1.SubjectAccessReviewSpec {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User:   a.user(),
		Groups: []string{"system:serviceaccounts", a.namespaceGroup(), "system:authenticated"},
	}
	if p.path != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.verb, Path: p.path}
		return spec
	}
	spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: p.verb, Group: p.resource.Group, Resource: p.resource.Resource, Subresource: p.subresource,
		Namespace: p.namespace, Name: p.name,
	}
	return spec
}

// mayNeedReview decides whether the answer can depend on the pod's account.
func (q Query) mayNeedReview(home string) bool {
	switch {
	case kinds[q.r.Kind].public:
		return false
	case q.r.CEL != "":
		return true
	case q.policy.AllowCrossNamespace:
		return false
	}
	// Only discovery can tell whether a named resource is cluster-scoped.
	return q.r.Resource != "" || q.namespace != home || q.r.In != "" && q.r.In != home
}

// refusals are the reasons with which admit turns a pod away.
var refusals = []string{reasonCrossNamespaceNotAllowed, reasonReadNotAllowed, reasonSecretsNotAllowed}

// admit applies the tenancy rules, and is Ready if the pod may ask. It does not
// read the target, so a refusal says nothing about it.
func (c *check) admit(ctx context.Context) (Result, error) {
	if needed, guarded := c.neededRight(); guarded {
		allowed, err := c.review(ctx, c.asker, needed)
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
			hint("An administrator can allow it: %s", c.policy.Grant.enable("allowSecrets")), nil
	}
	return ready(), nil
}

// neededRight is what the pod's account must be allowed to do by itself, if anything.
func (c *check) neededRight() (permission, bool) {
	home := c.asker.namespace
	outside := c.target.namespace != home || c.r.In != "" && c.r.In != home
	switch {
	case c.asker == account{}, !outside && c.r.CEL == "":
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
	if c.r.CEL != "" {
		return waiting(reasonReadNotAllowed, "cel= reads the object, and account %s may not %s", c.asker, needed).
			hint("Grant it: %s", grant)
	}
	return waiting(reasonCrossNamespaceNotAllowed, "this is outside the pod's namespace, and account %s may not %s", c.asker, needed).
		hint("Grant it: %s  Or let every pod ask: %s", grant, c.policy.Grant.enable("allowCrossNamespace"))
}

func (r ref) isSecret() bool {
	return r.resource.GroupResource() == secrets.GroupResource()
}
