package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/command"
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
	spec, options, err := flags.options(args, a.In)
	if err != nil {
		return err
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
	if flags.timeout > 0 {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, time.Duration(flags.timeout))
		defer cancel()
	}
	options.Namespace = c.namespace
	if flags.print {
		report, err := wait.Until(bounded, c.cfg, list, options)
		if !wait.Explains(err) || ctx.Err() != nil {
			return err
		}
		return a.printRequirements(list, report)
	}
	progress := a.newProgress(options.StableFor)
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
	report.Notes = slices.Concat(notes, report.Notes)
	return a.endWith(a.concludeWait(ctx, report, err, time.Since(started), flags))
}

// concludeWait prints the last lines of a wait that has succeeded, unless the output is JSON.
func (a *app) concludeWait(ctx context.Context, report wait.Report, err error, elapsed time.Duration, flags *waitFlags) (waitDocument, error) {
	document := waitDocument{Outcome: "ready", ElapsedSeconds: seconds(elapsed), Notes: report.Notes}
	for _, item := range report.Items {
		document.Requirements = append(document.Requirements, requirementDocument{item, report.Objects[item.Requirement]})
	}
	if err != nil {
		blockers := report.Blockers()
		pending := fmt.Sprintf("%d of %s not ready:", len(blockers), sanitize.Count(len(report.Items), "requirement"))
		if len(blockers) == 0 {
			pending = "every requirement holds, but not yet for " + flags.stableFor.String()
		}
		outcome, exit := endOfWait(ctx, err, elapsed, time.Duration(flags.timeout))
		document.Outcome = outcome
		exit.message, exit.details = exit.message+"; "+pending, itemLines(verdict.Blockers(report.Unfolded()))
		return document, exit
	}
	if a.format == formatText {
		if len(report.Items) > 1 || len(report.Objects) > 0 {
			for _, item := range report.Slowest(slowestShown) {
				printLine(a.Out, "slowest  %s: %s", item.Requirement, item.Waited)
			}
		}
		printLine(a.Out, "ready after %s", elapsedText(elapsed))
	}
	return document, nil
}

// endWith prints the document if the output is JSON.
func (a *app) endWith(document any, exit error) error {
	if a.format == formatJSON {
		return cmp.Or(a.printJSON(document), exit)
	}
	return exit
}

func seconds(d time.Duration) float64 { return d.Round(time.Millisecond).Seconds() }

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

// endOfWait says how a wait ended that did not succeed.
func endOfWait(ctx context.Context, err error, elapsed, timeout time.Duration) (outcome string, _ *exitError) {
	switch {
	case errors.Is(err, wait.ErrFailed):
		return "failed", &exitError{code: exitFailed, message: "failed after " + elapsedText(elapsed)}
	case ctx.Err() != nil:
		return "interrupted", &exitError{code: interruptedCode(ctx), message: "interrupted after " + elapsedText(elapsed)}
	case timeout == 0:
		return "timedOut", &exitError{code: exitTimedOut, message: "checked once"}
	}
	return "timedOut", &exitError{code: exitTimedOut, message: "timed out after " + shortDuration(timeout)}
}
