// Package injector is the process around the webhook and the controller: flags,
// logs, health, leadership and shutdown.
package injector

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/version"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// Main runs the injector, or one of its subcommands, and returns the exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) > 0 && args[0] == "verify" {
		return verifyCommand(ctx, args[1:], stdout, stderr)
	}
	if len(args) > 0 && args[0] == "uninstalled" {
		return uninstalledCommand(ctx, args[1:], stdout, stderr)
	}
	var o options
	flags := o.flags()
	if code, done := parse(flags, args, stdout, stderr); done {
		return code
	}
	if o.version {
		_, _ = fmt.Fprintln(stdout, "readygate injector", version.Version)
		return 0
	}
	if err := o.validate(); err != nil {
		_, _ = fmt.Fprintln(stderr, "injector:", err)
		return exitUsage
	}
	log := newLogger(stderr, o.logLevel)
	routeLibraryLogs(log)
	cfg, err := restConfig(o.kubeconfig)
	if err == nil {
		err = run(ctx, cfg, o, log)
	}
	if err != nil {
		log.Error(err, "The injector cannot run")
		return exitFailed
	}
	return 0
}

func parse(flags *flag.FlagSet, args []string, stdout, stderr io.Writer) (code int, done bool) {
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, _ = fmt.Fprint(stdout, "Usage:\n  injector [flags]              serve the webhooks and run the controller\n"+
			"  injector verify [flags]       wait until a pod would get its gate\n"+
			"  injector uninstalled [flags]  tell the waiting pods that readygate is gone\n\nFlags of "+flags.Name()+":\n")
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return 0, true
	case err != nil:
		_, _ = fmt.Fprintf(stderr, "%s: %v; see --help\n", flags.Name(), err)
		return exitUsage, true
	}
	return 0, false
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	cfg, err := rest.InClusterConfig()
	if kubeconfig != "" {
		cfg, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("not running in a pod; pass --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	// The API server's priority and fairness does the throttling.
	cfg.QPS = -1
	cfg.Dial = cluster.DialAPIServer
	cfg.UserAgent = "readygate/" + version.Version
	return cfg, nil
}
