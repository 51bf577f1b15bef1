// Package query ties a requirement to whoever waits for it. Checks and sets report facts, which all waiters share.
// This package alone applies what depends on who asks: tenancy and disclosure, the waiter's own workload,
// on-failure=, idleness in a set, and memory.
package query

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/query/once"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

// Policy is the same for every waiter of a program.
type Policy struct {
	tenancy.Rules
	// RouteDelay is how long an endpoint must have been ready before it counts, or kubeproxy.Auto.
	RouteDelay time.Duration
}

// Query is one waiter's question.
type Query struct {
	// Part finds the facts. Its key has nothing of the waiter, unless an access review or a record is about it.
	part.Part
	// Conclude says what the facts mean to the waiter. It reads nothing. In its result, the reason, the message
	// and the hint are all that is left of the blockers.
	Conclude func(facts gates.Result) gates.Result
}

// Check answers the query once, with no engine.
func (q Query) Check(ctx context.Context, reader gates.Reader) gates.Result {
	return q.Conclude(q.Evaluate(ctx, reader))
}

// Plain returns a query whose facts need no conclusion.
func Plain(key string, check func(context.Context, gates.Reader) gates.Result) Query {
	return Query{part.Leaf(part.KeyOf("plain", key), "", check), func(facts gates.Result) gates.Result { return facts }}
}

// caller is a requirement with its waiter.
type caller struct {
	requirement requires.Requirement
	target      gates.Target
	waiter      Waiter
	asker       tenancy.Asker
}

// Bind ties a requirement that is checked through the API server to a waiter. It reads nothing.
func Bind(r requires.Requirement, w Waiter, p Policy) Query { return BindSet(r, w, p, set.Input{}) }

// BindSet is Bind with what only a person or a script can give a set.
func BindSet(r requires.Requirement, w Waiter, p Policy, input set.Input) Query {
	w.Namespace = cmp.Or(w.Namespace, metav1.NamespaceDefault)
	c := caller{requirement: r, waiter: w}
	settings := gates.Settings{RouteDelay: p.RouteDelay}
	if w.Pod == "" {
		settings.DryRunNamespace = w.Namespace // the injector may create nothing, not even as a dry run
	} else {
		c.asker = tenancy.Asker{Account: rbac.Account{Namespace: w.Namespace, Name: cmp.Or(w.Account, "default")}, Rules: p.Rules}
	}
	c.target = kinds.TargetOf(r, w.Namespace, settings)
	if r.SameNode {
		c.target.Node = w.Node
	}
	facts := c.facts(input)
	if c.asker.IsPod() {
		facts = tenancy.OnBehalfOfPods(facts)
	}
	return Query{facts, c.conclude}
}

func (c caller) facts(input set.Input) part.Part {
	r, t := c.requirement, c.target
	if err := kinds.ValidateSelector(r.Selector); err != nil {
		return part.Constant(gates.Waits(gates.ReasonInvalid, "%s", gates.Quote(err.Error())).WithHint("Correct the requirement."))
	}
	if c.waiter.isOwn(t.Object) {
		return part.Constant(selfDependency(t.Object))
	}
	var facts part.Part
	switch {
	case r.Kind == requires.Manifest:
		facts = set.Manifest(t, input)
	case r.Kind == requires.Helm:
		facts = c.asker.GuardRelease(t, func(members tenancy.Members) part.Part { return set.Release(t, input.Tests, members) })
	case r.Kind == requires.Namespace:
		facts = c.asker.Guard(t, set.Namespace(t))
	case r.Resource != "":
		facts = inEveryGroup(c.asker, t)
	default:
		facts = c.asker.Guard(t, oneOrEvery(t))
	}
	if c.asker.IsPod() && once.Applies(r) {
		return once.ForPod(r, t, c.waiter.origin(r), c.asker, facts)
	}
	return facts
}

func oneOrEvery(t gates.Target) part.Part {
	if t.Object.Name == requires.Every {
		return set.Every(t)
	}
	return part.Check(t)
}
