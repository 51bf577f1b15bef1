package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/wait"
)

const (
	exitOK       = 0
	exitFailed   = gateargs.ExitFailed
	exitUsage    = gateargs.ExitUsage
	exitTimedOut = gateargs.ExitTimedOut
)

var (
	exitInterrupted = gateargs.ExitOnSignal(syscall.SIGINT)
	exitTerminated  = gateargs.ExitOnSignal(syscall.SIGTERM)
)

// exitError ends a command with a code of its choosing.
type exitError struct {
	code    int
	message string // empty when the output has said it all
	details string // whole lines, safe to print
}

func (e *exitError) Error() string { return e.message }

var errFindings = &exitError{code: exitFailed}

func usagef(format string, args ...any) error {
	return &exitError{code: exitUsage, message: fmt.Sprintf(format, args...)}
}

// interruption is the cause of a context that a signal ended.
type interruption struct{ signal os.Signal }

func (interruption) Error() string { return "interrupted" }

func interruptedCode(ctx context.Context) int {
	if cause, ok := errors.AsType[interruption](context.Cause(ctx)); ok && cause.signal == syscall.SIGTERM {
		return exitTerminated
	}
	return exitInterrupted
}

// report prints err as one line, and returns the exit code that goes with it.
func (a *app) report(ctx context.Context, err error) int {
	exit := a.classify(ctx, err)
	if exit.message != "" {
		fmt.Fprintf(a.ErrOut, "error: %s\n%s", sanitize.Line(exit.message), exit.details)
	}
	if a.format == formatJSON && !a.printedJSON {
		_ = a.printJSON(struct {
			Error string `json:"error"`
		}{exit.message})
	}
	return exit.code
}

func (a *app) classify(ctx context.Context, err error) *exitError {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit
	}
	if ctx.Err() != nil {
		return &exitError{code: interruptedCode(ctx), message: "interrupted"}
	}
	if _, ok := errors.AsType[*wait.InputError](err); ok {
		return &exitError{code: exitUsage, message: err.Error()}
	}
	if cfg, cfgErr := a.kube.ToRESTConfig(); cfgErr == nil && wait.Explains(err) {
		if unreachable := wait.Unreachable(cfg.Host, err); unreachable != nil {
			err = unreachable
		}
	}
	if lacksPodToken(err) {
		return &exitError{code: exitFailed, message: "this pod has no token of its ServiceAccount, and no kubeconfig; set automountServiceAccountToken: true"}
	}
	return &exitError{code: exitFailed, message: err.Error()}
}

// lacksPodToken recognises client-go's last resort, localhost:8080, which it tries in a pod only if it finds no credentials.
func lacksPodToken(err error) bool {
	unreachable, ok := errors.AsType[*wait.UnreachableError](err)
	return ok && unreachable.Host == clientcmd.ClusterDefaults.Server && os.Getenv("KUBERNETES_SERVICE_HOST") != ""
}
