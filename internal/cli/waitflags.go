package cli

import (
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/requires"
)

type waitFlags struct {
	timeout, stableFor           durationFlag
	routeDelay                   kubeproxy.RouteDelayFlag
	files, kustomizations, tests []string
	recursive, print             bool
	onFailure                    string // as --fail-fast says, if it is given
}

func addWaitFlags(command *cobra.Command) *waitFlags {
	f := &waitFlags{timeout: durationFlag(wait.DefaultTimeout), routeDelay: kubeproxy.RouteDelayFlag(kubeproxy.Auto)}
	flags := command.Flags()
	flags.Var(&f.timeout, "timeout", "How long to wait; 0 checks once")
	flags.Var(&f.stableFor, "stable-for", "How long everything must hold without a break")
	flags.Var(&f.routeDelay, "route-delay", "How long a Service's endpoint must have been ready, so that every node can route to it; auto follows kube-proxy's settings")
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "Wait for every object in this file, folder or URL; - is standard input")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "Read the folders of -f at any depth")
	flags.StringArrayVarP(&f.kustomizations, "kustomize", "k", nil, "Wait for every object of this kustomization")
	flags.StringArrayVar(&f.tests, "test", nil, "A rule for objects of a manifest or release: 'KIND[.GROUP] condition=TYPE', or cel= or exists=")
	flags.BoolVar(&f.print, "print", false, "Do not wait; list one requirement for each object of the manifests, releases and namespaces")
	flags.BoolFunc("fail-fast", "Stop at a failure that will not pass by itself, such as a failed Job (default true only for -f, -k, helm: and namespace:)", func(text string) error {
		on, err := strconv.ParseBool(text)
		f.onFailure = map[bool]string{true: "fail", false: "wait"}[on]
		return err
	})
	return f
}

// options checks the flags and arguments. It leaves the namespace and the progress to the caller.
func (f *waitFlags) options(args []string, stdin io.Reader) (spec requires.Spec, o wait.Options, err error) {
	if f.stableFor > 0 && f.stableFor >= f.timeout {
		return spec, o, usagef("--stable-for %s cannot be met within --timeout %s; raise the time-out", &f.stableFor, &f.timeout)
	}
	spec, err = f.requirements(args)
	if err != nil {
		return spec, o, err
	}
	tests, err := wait.ParseTests(f.tests)
	if err != nil {
		return spec, o, usagef("%v", err)
	}
	return spec, wait.Options{
		StableFor: time.Duration(f.stableFor), RouteDelay: time.Duration(f.routeDelay), Once: f.timeout == 0 || f.print, Stdin: stdin,
		Tests: tests, OnFailure: f.onFailure, Drivers: drivers.All{}, OnlyList: f.print,
	}, nil
}

// requirements lists the manifests of -f and -k, and then the arguments, without duplicates.
func (f *waitFlags) requirements(args []string) (spec requires.Spec, err error) {
	if f.recursive && len(f.files) == 0 {
		return spec, usagef("-R goes with -f")
	}
	var manifests []requires.Requirement
	for _, file := range f.files {
		manifests = append(manifests, requires.Requirement{Kind: requires.Manifest, Name: file, Manifest: requires.ManifestOptions{Recursive: f.recursive}})
	}
	for _, folder := range f.kustomizations {
		manifests = append(manifests, requires.Requirement{Kind: requires.Manifest, Name: folder, Manifest: requires.ManifestOptions{Kustomize: true}})
	}
	if len(args) > 0 || len(manifests) == 0 {
		spec, err = requires.FromArgs(args)
		if err != nil {
			return spec, usagef("%v", err)
		}
	}
	all := append(manifests, spec.Requirements...)
	spec.Requirements = nil
	for _, r := range all {
		if !r.In(spec.Requirements) {
			spec.Requirements = append(spec.Requirements, r)
		}
	}
	return spec, nil
}
