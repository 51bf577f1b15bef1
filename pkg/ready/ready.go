// Package ready lets a test suite wait until what it needs in a cluster works. It runs the checks
// of "kubectl ready wait" with the suite's own credentials; nothing needs to be installed.
package ready

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/requires"
)

// Options change how Wait waits. The zero value is usable.
type Options struct {
	// Namespace is for requirements that name none. Empty means "default".
	Namespace string
	// StableFor is how long all requirements must hold without a break.
	StableFor time.Duration
	// RouteDelay is how long an endpoint must have been ready before it counts, where no dry run can show
	// that it is reached. Zero follows kube-proxy's settings, which usually gives two seconds. A negative value means none.
	RouteDelay time.Duration
	// Drivers must be set to check a database or broker; see package drivers.
	Drivers Drivers
}

// Drivers are the client libraries of databases and brokers.
type Drivers interface{ netcheck.Drivers }

// Wait returns nil once all requirements hold at the same time. They are written as on the
// command line, such as "rbac:alice/default-editor can=create:tfjobs.kubeflow.org", "manifest:config/" or "helm:shop/db".
//
// It gives up when ctx ends, or after five minutes if ctx has no deadline. The error then lists
// each blocker and wraps the context's error. A malformed or failed requirement, or a cluster that
// cannot be reached at the start, ends the wait at once. What client-go logs about its
// requests goes to the logr.Logger in ctx, if there is one.
func Wait(ctx context.Context, cfg *rest.Config, requirements ...string) error {
	return Options{}.Wait(ctx, cfg, requirements...)
}

// Wait is the package's Wait, with these options.
func (o Options) Wait(ctx context.Context, cfg *rest.Config, requirements ...string) error {
	if cfg == nil {
		return errors.New("not ready: the rest.Config is nil")
	}
	list, err := requires.ParseArgs(requirements)
	if err != nil {
		return fmt.Errorf("not ready: %w", err)
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait.DefaultTimeout+o.StableFor)
		defer cancel()
	}
	// client-go would log an error for each request that the end of the wait cuts short.
	ctx = logr.NewContext(ctx, logr.FromContextOrDiscard(ctx))

	report, err := wait.Until(ctx, cfg, list, wait.Options{
		Namespace: o.Namespace, StableFor: o.StableFor, RouteDelay: o.routeDelay(), Drivers: o.Drivers,
	})
	switch {
	case err == nil:
		return nil
	case !wait.Explains(err):
		return fmt.Errorf("not ready: %w", err)
	case len(report.Blockers()) == 0:
		return fmt.Errorf("not ready: %w: every requirement holds, but not yet for %s", err, o.StableFor)
	}
	return fmt.Errorf("not ready: %w\n%s", err, verdict.Lines(verdict.Blockers(report.Unfolded())))
}

func (o Options) routeDelay() time.Duration {
	if o.RouteDelay == 0 {
		return kubeproxy.Auto
	}
	return max(o.RouteDelay, 0)
}
