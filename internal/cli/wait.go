package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/command"
	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/wait"
)

const slowestShown = 3

func (a *app) waitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "wait [-f FILE | -k DIR] [REQUIREMENT...]",
		Short: "Wait until all requirements hold",
		Long: `Wait until all requirements hold at the same time. With -f or -k, wait until every object that was just
applied works.

Requirements are written as in the ready.io/requires annotation. They are checked with your own
credentials, and nothing needs to be installed in the cluster. Webhook handshakes go through
port-forward, and a dry run tries the API server's own way to each hook; network checks and exec: run
from this machine, with its variables and files. dryrun:PATH holds when the API server accepts
the file's objects in a dry run.`,
		Example: `  kubectl apply -f operator/ && kubectl ready wait -f operator/
  kubectl ready wait helm:cert-manager/cert-manager
  kubectl ready wait rbac:alice/default-editor can=create:tfjobs.kubeflow.org
  kubectl ready wait crd:certificates.cert-manager.io webhook:cert-manager-webhook --timeout 2m
  kubectl ready wait 'postgres:$(DATABASE_URL)' query='select count(*) from users'
  kubectl ready wait dryrun:issuer.yaml --stable-for 5s`,
		ValidArgsFunction: completeKinds,
	}
	flags := addWaitFlags(command)
	command.RunE = func(cmd *cobra.Command, args []string) error { return a.wait(cmd.Context(), args, flags) }
	return command
}

func (a *app) wait(ctx context.Context, args []string, flags *waitFlags) error {
	timeout, stableFor := time.Duration(flags.timeout), time.Duration(flags.stableFor)
	if stableFor > 0 && stableFor >= timeout {
		return usagef("--stable-for %s cannot be met within --timeout %s; raise the time-out", shortDuration(stableFor), shortDuration(timeout))
	}
	spec, err := flags.requirements(args)
	if err != nil {
		return err
	}
	tests, err := wait.ParseTests(flags.tests)
	if err != nil {
		return usagef("%v", err)
	}
	list := spec.Requirements
	var notes []string
	for _, warning := range spec.Warnings {
		notes = append(notes, warning.Error())
	}
	c := connection{cfg: &rest.Config{}}
	if wait.NeedsCluster(list) {
		c, err = a.connect()
		if err != nil {
			return err
		}
	}

	started := time.Now()
	bounded := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	options := wait.Options{
		Namespace: c.namespace, StableFor: stableFor, RouteDelay: time.Duration(flags.routeDelay), Once: timeout == 0 || flags.print, Stdin: a.In,
		Tests: tests, OnFailure: flags.onFailure, Drivers: drivers.All{}, OnlyList: flags.print,
	}
	if flags.print {
		report, err := wait.Until(bounded, c.cfg, list, options)
		if !wait.Explains(err) || ctx.Err() != nil {
			return err
		}
		return a.printRequirements(list, report)
	}
	progress := a.newProgress(stableFor)
	options.Progress = func(report wait.Report) {
		report.Notes = slices.Concat(notes, report.Notes)
		progress.update(report)
	}
	report, err := wait.Until(bounded, c.cfg, list, options)
	progress.close()
	command.AwaitAll()
	if !wait.Explains(err) {
		return err
	}

	elapsed := time.Since(started)
	outcome, exit := waitOutcome(ctx, report, err, elapsed, timeout, stableFor)
	if a.format == formatJSON {
		document := waitDocument{outcome, elapsed.Round(time.Millisecond).Seconds(), nil, slices.Concat(notes, report.Notes)}
		for _, item := range report.Items {
			document.Requirements = append(document.Requirements, requirementDocument{item, report.Objects[item.Requirement]})
		}
		if err := a.printJSON(document); err != nil {
			return err
		}
	} else if exit == nil {
		if len(report.Items) > 1 || len(report.Objects) > 0 {
			for _, item := range report.Slowest(slowestShown) {
				printLine(a.Out, "slowest  %s: %s", item.Requirement, item.Waited)
			}
		}
		printLine(a.Out, "ready after %s", elapsedText(elapsed))
	}
	return exit
}

type waitDocument struct {
	Outcome        string                `json:"outcome"`
	ElapsedSeconds float64               `json:"elapsedSeconds"`
	Requirements   []requirementDocument `json:"requirements"`
	Notes          []string              `json:"notes,omitempty"`
}

type requirementDocument struct {
	verdict.Item
	Objects []wait.Object `json:"objects,omitempty"`
}

func waitOutcome(ctx context.Context, report wait.Report, err error, elapsed, timeout, stableFor time.Duration) (string, error) {
	blockers := report.Blockers()
	pending := fmt.Sprintf("%d of %s not ready:", len(blockers), sanitize.Count(len(report.Items), "requirement"))
	if len(blockers) == 0 {
		pending = "every requirement holds, but not yet for " + shortDuration(stableFor)
	}
	exit := func(code int, what string) error {
		return &exitError{code: code, message: what + "; " + pending, details: itemLines(verdict.Blockers(report.Unfolded()))}
	}
	switch {
	case err == nil:
		return "ready", nil
	case errors.Is(err, wait.ErrFailed):
		return "failed", exit(exitFailed, "failed after "+elapsedText(elapsed))
	case ctx.Err() != nil:
		return "interrupted", exit(interruptedCode(ctx), "interrupted after "+elapsedText(elapsed))
	case timeout == 0:
		return "timedOut", exit(exitTimedOut, "checked once")
	}
	return "timedOut", exit(exitTimedOut, "timed out after "+shortDuration(timeout))
}
