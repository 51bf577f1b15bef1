// Package gates has what every check is made of. The checks are in the packages below it, and kinds lists them.
//
// A check is a function of the cluster and a target, and reports facts. It does not know who asks: internal/query
// decides what the facts mean to a waiter, and which of them the waiter may be told. A result depends only on what the
// [Reader] returned and on the clock, so a caller that records those calls knows when to check again.
package gates

import (
	"context"
	"time"

	"ready.io/readygate/pkg/requires"
)

// Check returns an error only when it could not look.
type Check func(context.Context, Reader, Target) (Result, error)

// Target is all that a check is given beside the cluster. Equal targets have equal results.
type Target struct {
	// Requirement has the options. Its Namespace and Name are empty, since Object has them.
	requires.Requirement
	// Object has no resource while that is still to be looked up in discovery.
	Object Ref
	// Node is the one that node=same means.
	Node string
	// Brief spares the reads that only explain a blocker.
	Brief bool
	Settings
}

// Settings are the same for every target of a program.
type Settings struct {
	// RouteDelay is how long an endpoint must have been ready before it counts, or kubeproxy.Auto.
	RouteDelay time.Duration
	// DryRunNamespace is where a webhook is tried with a dry run. If it is empty, no dry run is made.
	DryRunNamespace string
}

// In returns the target with its object in a resource that discovery has named.
func (t Target) In(resource Resource) Target {
	t.Object = resource.Ref(t.Object.Namespace, t.Object.Name)
	return t
}
