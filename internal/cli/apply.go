package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"ready.io/readygate/internal/apply"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/requires"
)

func (a *app) applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply (-f FILE | -k DIR)",
		Short: "Apply a manifest in the order that works, and wait until it does",
		Long: `Apply a manifest in one pass, and then wait as "kubectl ready wait -f" does.

Each object is applied, on the server side, once its namespace exists, its kind is served and every
webhook of the manifest that matches it or its pods works. A workload also follows its account and
what it mounts. The annotation ready.io/apply-after holds an object until its requirements hold.
Nothing is deleted, and nothing needs to be installed in the cluster.`,
		Example: `  kubectl ready apply -k example --timeout 20m
  kubectl ready apply -f cert-manager.yaml -f issuer.yaml
  helm template shop ./chart --include-crds | kubectl ready apply -f -
  kubectl ready apply -k example --print`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := addWaitFlags(command)
	for name, usage := range map[string]string{
		"filename":  "Apply every object in this file, folder or URL; - is standard input",
		"kustomize": "Apply every object of this kustomization",
		"timeout":   "How long applying and waiting may take together",
		"print":     "Apply nothing, and show the order with each reason; this needs no cluster",
		"fail-fast": "Give up on what will not mend itself (default true)",
	} {
		command.Flags().Lookup(name).Usage = usage
	}
	force := command.Flags().Bool("force-conflicts", false, "Take over fields that another manager owns")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 || len(flags.files)+len(flags.kustomizations) == 0 {
			return usagef("name what to apply with -f FILE, -f FOLDER or -k FOLDER, once for each")
		}
		return a.apply(cmd.Context(), flags, *force)
	}
	return command
}

func (a *app) apply(ctx context.Context, flags *waitFlags, force bool) error {
	if flags.timeout == 0 {
		return usagef("--timeout 0 leaves no time to apply anything; raise it, or see the order with --print")
	}
	spec, options, err := flags.options(nil, a.In)
	if err != nil {
		return err
	}
	started := time.Now()
	bounded, cancel := context.WithTimeout(ctx, time.Duration(flags.timeout))
	defer cancel()
	options.Manifests, err = wait.ReadManifests(bounded, spec.Requirements, options)
	if err != nil {
		return nothingApplied(err)
	}
	objects := inOrderOf(spec.Requirements, options.Manifests)
	if flags.print {
		return a.printOrder(objects)
	}
	c, err := a.connect()
	if err != nil {
		return err
	}
	options.Namespace = c.namespace

	progress := a.newProgress(0)
	report, err := apply.Run(bounded, c.cfg, objects, apply.Options{
		Namespace: c.namespace, ForceConflicts: force, RouteDelay: options.RouteDelay, OnFailure: options.OnFailure, Progress: progress.update,
	})
	progress.close()
	if len(report.Items) == 0 {
		return nothingApplied(err)
	}
	document := newApplyDocument(report)
	if err != nil {
		return a.endUnfinished(ctx, document, report, err, time.Since(started), time.Duration(flags.timeout))
	}

	progress = a.newProgress(options.StableFor)
	options.Progress = progress.update
	final, err := wait.Until(bounded, c.cfg, spec.Requirements, options)
	progress.close()
	if !wait.Explains(err) {
		return fmt.Errorf("every object was applied, but: %w", err)
	}
	var exit error
	document.waitDocument, exit = a.concludeWait(ctx, final, err, time.Since(started), flags)
	document.Notes = append(report.Notes, final.Notes...)
	if failure, ok := errors.AsType[*exitError](exit); ok {
		failure.message = "every object was applied, but not all work yet: " + failure.message
	}
	return a.endWith(document, exit)
}

func inOrderOf(list []requires.Requirement, manifests wait.Manifests) (objects []manifest.Object) {
	for _, r := range list {
		objects = append(objects, manifests[r.String()]...)
	}
	return objects
}

func nothingApplied(err error) error { return fmt.Errorf("nothing was applied: %w", err) }

// applyDocument has no requirements if the run ended before every object was applied.
type applyDocument struct {
	waitDocument
	Applied    []string      `json:"applied"`
	NotApplied []wait.Object `json:"notApplied"`
}

func newApplyDocument(report wait.Report) applyDocument {
	document := applyDocument{waitDocument{Requirements: []requirementDocument{}, Notes: report.Notes}, []string{}, []wait.Object{}}
	for _, object := range report.Objects[apply.Subject] {
		if object.State == verdict.Ready {
			document.Applied = append(document.Applied, object.Requirement)
		} else {
			document.NotApplied = append(document.NotApplied, object)
		}
	}
	return document
}

// endUnfinished lists every object, and leaves the causes to the error, which comes last.
func (a *app) endUnfinished(ctx context.Context, document applyDocument, report wait.Report, err error, elapsed, timeout time.Duration) error {
	outcome, exit := endOfWait(ctx, err, elapsed, timeout)
	exit.message += "; " + report.Items[0].Message + ":"
	exit.details = itemLines(report.Unfolded()[1:])
	document.Outcome, document.ElapsedSeconds = outcome, seconds(elapsed)
	if a.format == formatText {
		for _, name := range document.Applied {
			printLine(a.Out, "applied      %s", name)
		}
		for _, object := range document.NotApplied {
			if object.HeldBy != "" {
				object.Requirement += " (see " + object.HeldBy + ")"
			}
			printLine(a.Out, "not applied  %s", object.Requirement)
		}
	}
	return a.endWith(document, exit)
}
