// Package tenancy decides what a pod may ask about, and what it may be told. The injector reads on behalf of pods,
// and these rules keep a pod from learning through it what it could not learn by itself.
package tenancy

import (
	"context"
	"slices"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

// Rules are an installation's.
type Rules struct {
	AllowCrossNamespace, AllowSecrets bool
	Grant                             Grant
}

// Asker is a pod's account under some rules. The zero value is a person or a script, who reads with their own
// credentials, so that no rule applies.
type Asker struct {
	Account rbac.Account
	Rules
}

// IsPod is false for a person or a script.
func (a Asker) IsPod() bool { return a.Account != rbac.Account{} }

// publicKinds may be asked about by any pod, in any namespace.
var publicKinds = []requires.Kind{requires.CRD, requires.Webhook, requires.APIService, requires.Service}

// IsRefusal reports whether a blocker's reason is one with which a pod is turned away.
func IsRefusal(reason string) bool {
	return reason == reasons.CrossNamespaceNotAllowed || reason == reasons.ReadNotAllowed || reason == reasons.SecretsNotAllowed
}

// Guard returns a part that leads to next if the asker may ask about the target. Where no rule can refuse, it is next itself.
func (a Asker) Guard(t gates.Target, next part.Part) part.Part {
	if a.mayRefuse(t) && canBePublic(t) {
		return byLabel(t.Object.Namespace, next, a.byRights(t, next))
	}
	return a.byRights(t, next)
}

// byRights is Guard for a namespace that is not public.
func (a Asker) byRights(t gates.Target, next part.Part) part.Part {
	if !a.mayRefuse(t) {
		return next
	}
	return part.Part{
		Key: part.KeyOf("guard", a, t, next.Key),
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			if admission := a.Admit(ctx, reader, t); admission.State != gates.Ready {
				return admission, nil
			}
			return gates.Holds(), []part.Part{next}
		},
		Join: func(_ gates.Result, further []gates.Result) gates.Result { return further[0] },
	}
}

func (a Asker) mayRefuse(t gates.Target) bool {
	// Only discovery can tell whether name= is a namespace.
	return len(a.rightsFor(t)) > 0 || a.IsPod() && (a.refusesSecrets(t) || t.RBAC.Subject != "" || t.RBAC.ResourceName != "" && !a.AllowCrossNamespace)
}

// Admit is Ready if the rules and its own rights let the asker ask about a target whose resource is known. It does not read the target,
// so a refusal says nothing about it.
func (a Asker) Admit(ctx context.Context, reader gates.Reader, t gates.Target) gates.Result {
	if !a.mayRefuse(t) {
		return gates.Holds()
	}
	rights := a.rightsFor(t)
	for _, needed := range rights {
		if allowed, err := rbac.Review(ctx, reader, a.Account.Subject(), needed); !allowed {
			return gates.OrExplain(a.refusal(ctx, reader, t, needed), err)
		}
	}
	switch {
	case a.refusesSecrets(t):
		return gates.Waits(reasons.SecretsNotAllowed, "readygate is installed without permission to read Secrets").
			WithHint("%s", a.remedy(ctx, reader, t, gates.Permission{}))
	case t.Kind == requires.RBAC && len(rights) == 0:
		return gates.OrExplain(a.admitReviews(ctx, reader, t))
	}
	return gates.Holds()
}

var createReviews = gates.AccessReviews.Ref("", "").Permission("create")

// admitReviews applies the rules that depend on where the requests of can= are checked. What a user or a group
// may do is told only to an account that could ask the API server for itself, whatever the rules.
func (a Asker) admitReviews(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	requests, _, err := rbac.Requests(ctx, reader, t)
	if err != nil {
		return gates.Result{}, err
	}
	admitted := map[string]bool{}
	if t.RBAC.Subject == "" {
		admitted[""], admitted[a.Account.Namespace] = true, true
	}
	for _, p := range requests {
		if admitted[p.Namespace] {
			continue
		}
		needed := createReviews
		allowed, err := rbac.Review(ctx, reader, a.Account.Subject(), needed)
		if err == nil && !allowed && t.RBAC.Subject != "" && p.Namespace != "" {
			needed = gates.LocalAccessReviews.Ref(p.Namespace, "").Permission("create")
			allowed, err = rbac.Review(ctx, reader, a.Account.Subject(), needed)
		}
		if !allowed {
			return a.refusal(ctx, reader, t, needed), err
		}
		admitted[p.Namespace] = true
	}
	return gates.Holds(), nil
}

// rightsFor returns what the pod's account must be allowed to do by itself, if anything. For subject=, see admitReviews.
func (a Asker) rightsFor(t gates.Target) (needed []gates.Permission) {
	home, object := a.Account.Namespace, t.Object
	outside := object.Namespace != home || t.RBAC.In != "" && t.RBAC.In != home
	switch {
	case !a.IsPod(), slices.Contains(publicKinds, t.Kind), t.RBAC.Subject != "":
	case t.Test.CEL == "" && !namesSecrets(t) && (!outside || a.AllowCrossNamespace):
	case t.Kind == requires.RBAC:
		needed = append(needed, createReviews)
	case t.Kind == requires.Namespace:
		for _, resource := range gates.Workloads {
			needed = append(needed, resource.Ref(object.Namespace, "").Permission("list"))
		}
	case t.Kind == requires.Helm:
		needed = append(needed, gates.Secrets.Ref(object.Namespace, "").Permission("list"))
	case object.Name == "" || object.Name == requires.Every:
		needed = append(needed, object.Resource.Ref(object.Namespace, "").Permission("list"))
	default:
		needed = append(needed, object.Permission("get"))
	}
	return needed
}

func (a Asker) refusesSecrets(t gates.Target) bool {
	return !a.AllowSecrets && (t.Kind == requires.Helm || t.Object.Resource.Is(gates.Secrets))
}

// namesSecrets is true if a blocker would tell the names of Secrets that the pod did not name.
func namesSecrets(t gates.Target) bool {
	return t.Object.Resource.Is(gates.Secrets) && t.Object.Name == requires.Every
}

func (a Asker) refusal(ctx context.Context, reader gates.Reader, t gates.Target, needed gates.Permission) gates.Result {
	reason, why := reasons.CrossNamespaceNotAllowed, "this is outside the pod's namespace"
	switch {
	case t.RBAC.Subject != "":
		reason, why = reasons.ReviewNotAllowed, "this asks what a "+t.RBAC.Subject+" may do"
	case t.Test.CEL != "":
		reason, why = reasons.ReadNotAllowed, "cel= could reveal the object's contents"
	case namesSecrets(t):
		reason, why = reasons.ReadNotAllowed, "this could reveal the names of Secrets"
	case canBePublic(t):
		why += ", that namespace is not public"
	}
	return gates.Waits(reason, "%s, and account %s may not %s", why, a.Account, needed).WithHint("%s", a.remedy(ctx, reader, t, needed))
}
