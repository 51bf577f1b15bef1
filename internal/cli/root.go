// Package cli is the "kubectl ready" command line.
package cli

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"

	"ready.io/readygate/internal/version"
)

// completerName is what kubectl runs to complete a plugin's arguments. A link of this name will do.
const completerName = "kubectl_complete-ready"

// Main runs one process's command line, and returns its exit code.
func Main(argv []string, streams genericiooptions.IOStreams) int {
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals) // a second one ends the process whatever it is doing
		interrupt(interruption{received})
	}()

	args := argv[1:]
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	a := newApp(streams)
	root := a.rootCommand()
	a.addVerbosity(root)
	return a.execute(ctx, root, args)
}

// app is what the commands share.
type app struct {
	genericiooptions.IOStreams
	kube        *genericclioptions.ConfigFlags
	format      format
	started     bool // the arguments were accepted, so what fails now is not their fault
	printedJSON bool
}

func newApp(streams genericiooptions.IOStreams) *app {
	return &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true), format: formatText}
}

func (a *app) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "kubectl-ready",
		Short: "Wait until things in a cluster work, and see why pods are waiting",
		Long: `Wait until things in a cluster work, and see why pods are waiting.

Exit codes: 0 ready or clean, 1 failed or findings, 2 usage, 124 timed out, 130 interrupted.`,
		Example: `  kubectl ready wait rbac:alice/default-editor can=create:tfjobs.kubeflow.org webhook:mresourceflavor.kb.io
  kubectl ready status -A`,
		Annotations:                map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ready"},
		Args:                       noUnknownCommand,
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return a.printVersion()
			}
			return cmd.Help()
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.Flags().BoolVar(&showVersion, "version", false, "Print the version")
	root.PersistentFlags().VarP(&a.format, "output", "o", "Output format: text or json")
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(a.waitCommand(), a.applyCommand(), a.statusCommand(), a.lintCommand(), a.doctorCommand(), a.releaseCommand(), &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.printVersion() },
	})
	for _, command := range root.Commands() {
		command.PreRun = func(*cobra.Command, []string) { a.started = true }
	}
	a.addFlagCompletions(root)
	return root
}

func noUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	suggestions := root.SuggestionsFor(args[0])
	if strings.Contains(args[0], ":") {
		suggestions = []string{"wait " + args[0]}
	}
	if len(suggestions) == 0 {
		return fmt.Errorf("unknown command %q", args[0])
	}
	return fmt.Errorf("unknown command %q (did you mean %s?)", args[0], strings.Join(suggestions, " or "))
}

// addVerbosity gives kubectl's -v. Without it, client-go's log would break into the display.
func (a *app) addVerbosity(root *cobra.Command) {
	logFlags := flag.NewFlagSet("", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	level := logFlags.Lookup("v")
	level.Usage = "Log level of the Kubernetes client; 6 shows each request"
	root.PersistentFlags().AddGoFlag(level)
	root.PersistentPreRun = func(*cobra.Command, []string) {
		if level.Value.String() == "0" {
			klog.SetLogger(logr.Discard())
		}
	}
}

func (a *app) execute(ctx context.Context, root *cobra.Command, args []string) int {
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !a.started {
		err = usagef("%s; see \"%s --help\"", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	}
	return a.report(ctx, err)
}

func (a *app) printVersion() error {
	if a.format == formatJSON {
		return a.printJSON(struct {
			Version string `json:"version"`
		}{version.Version})
	}
	_, err := fmt.Fprintln(a.Out, "kubectl-ready", version.Version)
	return err
}
