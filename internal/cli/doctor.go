package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/wait"
)

const ungatedShown = 20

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

type doctorDocument struct {
	Working     bool           `json:"working"`
	Checks      []doctor.Check `json:"checks"`
	UngatedPods []string       `json:"ungatedPods"` // as NAMESPACE/NAME
}

func (a *app) doctor(ctx context.Context, keepWaiting bool, timeout time.Duration) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	if err := wait.Reach(ctx, c.cfg); err != nil {
		return err
	}
	d := doctor.Doctor{Config: c.cfg, Client: c.client, Cluster: c.cluster, Pods: c.pods, Namespace: c.namespace}
	var checks []doctor.Check
	if keepWaiting && timeout > 0 {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		checks = d.AwaitInstallation(ctx, func(found doctor.Check) { printLine(a.ErrOut, "waiting  %s: %s", found.Name, found.Message) })
	} else {
		checks = d.Installation(ctx)
	}
	working := doctor.Healthy(checks)
	pods, ungated := d.PodsIn(ctx, metav1.NamespaceAll)
	pods = append(pods, d.Workloads(ctx)...)
	pods = append(pods, d.Policies(ctx)...)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	document := doctorDocument{Working: working, Checks: append(checks, pods...), UngatedPods: ungated}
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
	case !doctor.Healthy(document.Checks):
		return errFindings
	}
	return nil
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
