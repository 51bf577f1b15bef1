package cli

import (
	"context"

	"github.com/spf13/cobra"

	"ready.io/readygate/internal/cli/lint"
	"ready.io/readygate/internal/sanitize"
)

func (a *app) lintCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lint FILE|DIR|-...",
		Short: "Check the ready.io annotations in manifests, offline",
		Long: `Check the ready.io annotations in manifests, offline.

Objects that name no namespace are taken to be in that of -n. The exit code is 1 if there are errors
or warnings; notes do not change it.`,
		Example: `  kubectl ready lint deploy/
  helm template shop ./chart | kubectl ready lint -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("name a file or folder to check, or - for standard input")
			}
			return a.lint(cmd.Context(), args)
		},
	}
}

func (a *app) lint(ctx context.Context, paths []string) error {
	var report lint.Report
	done := make(chan error, 1)
	go func() {
		var err error
		report, err = lint.Run(ctx, paths, a.In, *a.kube.Namespace)
		done <- err
	}()
	select {
	case <-ctx.Done(): // a read of standard input cannot be cancelled
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return usagef("%v", err)
		}
	}

	severities := map[lint.Severity]int{}
	for _, finding := range report.Findings {
		severities[finding.Severity]++
	}
	if a.format == formatJSON {
		if err := a.printJSON(report); err != nil {
			return err
		}
	} else {
		for _, f := range report.Findings {
			printLine(a.Out, "%s:%d:%d: %s: %s: %s [%s]", f.File, f.Line, f.Column, f.Severity, f.Object, f.Message, f.Code)
		}
		printLine(a.Out, "%s in %s: %s, %s, %s", sanitize.Count(report.Templates, "pod template"), sanitize.Count(report.Files, "file"),
			sanitize.Count(severities[lint.Error], "error"), sanitize.Count(severities[lint.Warning], "warning"), sanitize.Count(severities[lint.Note], "note"))
	}
	if severities[lint.Error]+severities[lint.Warning] > 0 {
		return errFindings
	}
	return nil
}
