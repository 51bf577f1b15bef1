// Package wait runs readygate's checks with the caller's own credentials, for the command line
// and for test suites. Nothing needs to be installed in the cluster.
package wait

import (
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
)

const (
	// DefaultTimeout applies when the caller names none.
	DefaultTimeout = 5 * time.Minute

	// onceLimit bounds a single pass, which has no other time-out.
	onceLimit = 30 * time.Second
)

// ErrFailed ends a wait in which a requirement cannot come to hold.
var ErrFailed = errors.New("failed")

// InputError is a fault in what the caller asked for, found before any request is made.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Options shape one wait.
type Options struct {
	Namespace  string // for requirements that name none
	StableFor  time.Duration
	RouteDelay time.Duration
	Once       bool                   // check once; what is not ready has then timed out
	Stdin      io.Reader              // the file named "-"
	Manifests  Manifests              // nil if they are still to be read
	Tests      []requires.Requirement // from ParseTests
	OnFailure  string                 // for requirements that have no on-failure=
	Node       string                 // the one that node=same means
	OnlyList   bool                   // the caller wants what sets stand for, so nothing is dialled or run
	Drivers    netcheck.Drivers       // nil if no requirement needs one
	Progress   func(Report)           // called on Until's goroutine, whenever the report changes
}

// Until returns a nil error once all requirements hold together. Otherwise the error is ErrFailed,
// the context's, an *InputError or an *UnreachableError, and the report is the last thing seen.
func Until(ctx context.Context, cfg *rest.Config, list []requires.Requirement, o Options) (Report, error) {
	if o.Progress == nil {
		o.Progress = func(Report) {}
	}
	unchecked := newReport(list, engine.Status{})

	cfg = Unthrottled(cfg)
	cluster, err := cluster.New(cfg, cluster.PortForward(cfg))
	if err != nil {
		return unchecked, &InputError{err}
	}
	w := session{cfg: cfg, cluster: cluster, list: list, options: o}
	var checkers []*netcheck.Checker
	bound := make(chan error, 1)
	go func() {
		var err error
		w.queries, checkers, err = bind(ctx, cluster, list, o)
		bound <- err
	}()
	select {
	case <-ctx.Done(): // a file may be a pipe that never ends
		return unchecked, ctx.Err()
	case err := <-bound:
		if err != nil {
			return unchecked, &InputError{err}
		}
	}

	for _, checker := range checkers {
		defer checker.Close()
	}

	// A credential plugin may prompt on the terminal, where progress would be drawn over it.
	if cfg.ExecProvider == nil {
		o.Progress(unchecked)
	}
	if o.Once {
		return w.checkOnce(ctx)
	}
	return w.follow(ctx)
}

// Unthrottled copies cfg for a client that makes few requests and must not queue them.
func Unthrottled(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter = -1, nil
	cfg.WarningHandler, cfg.WarningHandlerWithContext = rest.NoWarnings{}, rest.NoWarnings{}
	return cfg
}

type session struct {
	cfg     *rest.Config
	cluster *cluster.Cluster
	list    []requires.Requirement
	queries engine.Queries
	options Options
}

func (w session) checkOnce(parent context.Context) (Report, error) {
	ctx, cancel := context.WithTimeout(parent, onceLimit)
	defer cancel()
	status := engine.Status{Results: w.queries.CheckOnce(ctx, w.cluster)}
	// A quick check's answer may have gone stale before a slow one's came. Two passes show that they held together.
	if (len(w.queries) > 1 || slices.ContainsFunc(w.list, requires.Requirement.IsSet)) && len(newReport(w.list, status).Blockers()) == 0 {
		status.Results = w.queries.CheckOnce(ctx, w.cluster)
	}
	if err := parent.Err(); err != nil {
		return newReport(w.list, engine.Status{}), err
	}

	report := newReport(w.list, status)
	if _, doubtful := contactOf(w.list, status.Results); doubtful {
		if err := Reach(parent, w.cfg); err != nil {
			return report, err
		}
	}
	w.options.Progress(report)
	switch {
	case report.failed():
		return report, ErrFailed
	case len(report.Blockers()) > 0:
		return report, context.DeadlineExceeded
	}
	return report, nil
}

func (w session) follow(ctx context.Context) (Report, error) {
	report := newReport(w.list, engine.Status{})
	// The checks outlive ctx by a moment: one that its deadline cut short would replace the true blocker.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	checker, err := engine.New(running, w.cfg, w.cluster, engine.Options{})
	if err != nil {
		return report, &InputError{err}
	}
	changed := make(chan struct{}, 1)
	subscription := checker.Subscribe(engine.Demand{
		Queries:   w.queries,
		StableFor: w.options.StableFor,
		Notify: func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		},
	})
	defer subscription.Close()
	// A wrong address ends a wait at once, but an outage does not: a cluster that has answered once is expected back.
	// Telling them apart costs a request only when in doubt.
	hasAnswered, overdue, reached := false, time.After(quietLimit), make(chan error, 1)
	ask := sync.OnceFunc(func() {
		if !hasAnswered {
			go func() { reached <- Reach(running, w.cfg) }()
		}
	})

	began, waits := time.Now(), stopwatch{}

	for {
		status := subscription.Sync()
		made, doubtful := contactOf(w.list, status.Results)
		hasAnswered = hasAnswered || made
		if doubtful {
			ask()
		}
		// Until the cluster is known to be there, its errors would bury the one line that matters.
		if hasAnswered {
			if next := waits.stamp(newReport(w.list, status), time.Since(began)); !reflect.DeepEqual(next, report) {
				report = next
				w.options.Progress(report)
			}
			if status.Holds {
				return report, nil
			}
			if status.Complete && report.failed() {
				return report, ErrFailed
			}
		}

		select {
		case <-changed:
		case <-overdue:
			ask()
		case err := <-reached:
			if err != nil && !hasAnswered {
				return report, err
			}
			hasAnswered = true
		case <-ctx.Done():
			if report.failed() {
				return report, ErrFailed
			}
			return report, ctx.Err()
		}
	}
}

// NeedsCluster says whether any requirement is checked through the API server.
func NeedsCluster(list []requires.Requirement) bool {
	return slices.ContainsFunc(list, func(r requires.Requirement) bool { return !r.InPod() })
}

// Explains says whether the report that came with err tells why the wait ended.
func Explains(err error) bool {
	_, badInput := errors.AsType[*InputError](err)
	_, unreachable := errors.AsType[*UnreachableError](err)
	return !badInput && !unreachable
}
