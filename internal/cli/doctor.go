package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cli/wait"
)

const (
	doctorPeriod = 500 * time.Millisecond
	// examinationLimit bounds one look at the installation; an admission call alone may take 30 s.
	examinationLimit = time.Minute
	ungatedShown     = 20
)

func (a *app) doctorCommand() *cobra.Command {
	var keepWaiting bool
	timeout := durationFlag(wait.DefaultTimeout)
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that readygate works, and find annotated pods that have no gate",
		Long: `Check that readygate works, and find annotated pods that have no gate.

It changes nothing: the pod with which it tries injection is a dry run, in the namespace of -n.`,
		Example:           `  kubectl apply -k config/webhook && kubectl ready doctor --wait`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !keepWaiting && cmd.Flags().Changed("timeout") {
				return usagef("--timeout needs --wait")
			}
			return a.doctor(cmd.Context(), keepWaiting, time.Duration(timeout))
		},
	}
	command.Flags().BoolVar(&keepWaiting, "wait", false, "Wait until the installation works")
	command.Flags().Var(&timeout, "timeout", "How long --wait waits; 0 checks once")
	return command
}

type health string

const (
	healthOK      health = "ok"
	healthWarning health = "warning" // could not be looked at, or does not stop gating
	healthProblem health = "problem"
)

type check struct {
	Name    string `json:"name"`
	Status  health `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func healthy(checks []check) bool {
	return !slices.ContainsFunc(checks, func(c check) bool { return c.Status == healthProblem })
}

type doctorDocument struct {
	Working     bool     `json:"working"`
	Checks      []check  `json:"checks"`
	UngatedPods []string `json:"ungatedPods"` // as NAMESPACE/NAME
}

func (a *app) doctor(ctx context.Context, keepWaiting bool, timeout time.Duration) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	if err := wait.Reach(ctx, c.cfg); err != nil {
		return err
	}
	var checks []check
	if keepWaiting && timeout > 0 {
		checks = a.awaitInstallation(ctx, c, timeout)
	} else {
		checks = c.examine(ctx)
	}
	working := healthy(checks)
	pods, ungated := c.checkUngated(ctx, metav1.NamespaceAll)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	document := doctorDocument{Working: working, Checks: append(checks, pods), UngatedPods: ungated}
	if a.format == formatJSON {
		if err := a.printJSON(document); err != nil {
			return err
		}
	} else {
		a.printChecks(document)
	}
	switch {
	case !working && keepWaiting:
		return &exitError{code: exitTimedOut, message: "timed out after " + shortDuration(timeout) + "; readygate is not working"}
	case !healthy(document.Checks):
		return errFindings
	}
	return nil
}

// awaitInstallation returns the last examination that ran to its end, if one did.
func (a *app) awaitInstallation(ctx context.Context, c connection, timeout time.Duration) []check {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last []check
	for ctx.Err() == nil {
		checks := c.examine(ctx)
		if healthy(checks) || ctx.Err() != nil && last == nil {
			return checks
		}
		if ctx.Err() != nil {
			break
		}
		for _, found := range checks {
			if found.Status == healthProblem && !slices.Contains(last, found) {
				printLine(a.ErrOut, "waiting  %s: %s", found.Name, found.Message)
			}
		}
		last = checks
		select {
		case <-time.After(doctorPeriod):
		case <-ctx.Done():
		}
	}
	if last == nil {
		return []check{{Name: "installation", Status: healthProblem, Message: "there was no time to look"}}
	}
	return last
}

func (a *app) printChecks(document doctorDocument) {
	for _, c := range document.Checks {
		printLine(a.Out, "%-*s%s: %s", stateColumn, c.Status, c.Name, c.Message)
		if c.Hint != "" {
			printLine(a.Out, "%*s%s", stateColumn, "", c.Hint)
		}
	}
	for i, pod := range document.UngatedPods {
		if i == ungatedShown {
			pod = fmt.Sprintf("and %d more; -o json lists all", len(document.UngatedPods)-i)
		}
		if i <= ungatedShown {
			printLine(a.Out, "%*s- %s", stateColumn, "", pod)
		}
	}
}
