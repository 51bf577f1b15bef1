package tenancy

import (
	"context"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

// remedy is the hint of a refusal: all that it takes, and the way that opens least. needed is what the account lacks,
// if anything. No remedy lets an account read Secrets.
func (a Asker) remedy(ctx context.Context, reader gates.Reader, t gates.Target, needed gates.Permission) string {
	switch {
	case t.Kind == requires.Helm, t.Kind == requires.Namespace:
		return a.publish(t)
	case t.Object.Resource.Is(gates.Secrets):
		return a.remedyForSecrets(t, needed.Verb != "")
	}
	commands := grantTo(a.Account, needed)
	if t.Resource != "" && a.Grant.Account != "" { // the injector may read every resource that has a kind of its own
		if allowed, err := rbac.Review(ctx, reader, a.Grant.injector().Subject(), needed); err == nil && !allowed {
			commands += " && " + a.Grant.toInjector(needed)
		}
	}
	return "Grant it: " + commands
}

func (a Asker) remedyForSecrets(t gates.Target, lacksRight bool) string {
	var values []string
	if !a.AllowSecrets {
		values = append(values, "allowSecrets")
	}
	if lacksRight && !a.AllowCrossNamespace && t.Object.Namespace != a.Account.Namespace {
		values = append(values, "allowCrossNamespace")
	}
	var rewrite, allow string
	if lacksRight && (t.Test.CEL != "" || namesSecrets(t)) {
		rewrite = "Name each Secret in place of this, as in secret:NAME key=KEY."
	}
	if len(values) > 0 {
		allow = "An administrator can allow the wait: " + a.Grant.Enable(values...)
	}
	return gates.JoinNonEmpty(" ", rewrite, allow)
}

// publish is the remedy for a whole namespace or release. A grant would show the pod all that is in it.
func (a Asker) publish(t gates.Target) string {
	commands := names.Public.Command(t.Object.Namespace)
	if t.Kind == requires.Helm && !a.AllowSecrets {
		commands += " && " + a.Grant.readReleases(t.Object.Namespace)
	}
	return "An administrator can let any pod ask whether what is in that namespace is ready: " + commands
}
