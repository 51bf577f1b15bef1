// Command bench measures readygate, as the chart installs it, on the built-in cluster. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/bench/report"
)

type benchmark struct {
	name    string
	measure func(*run, context.Context) error
	// light ones leave next to nothing behind, so the next can have the same cluster and injector.
	light bool
}

var benchmarks = []benchmark{
	{"cli", (*run).cli, true},
	{"gate", (*run).gate, true},
	{"start", (*run).start, true},
	{"route", (*run).route, false},
	{"admission", (*run).admission, false},
	{"verdict", (*run).verdict, false},
	{"tenant", (*run).tenant, false},
	{"requests", (*run).requests, false},
	{"release", (*run).release, false},
	{"memory", (*run).memory, false},
	{"namespaces", (*run).namespaces, false},
	{"busy", (*run).busy, false},
	{"bindings", (*run).bindings, false},
	{"crds", (*run).largeCRDs, false},
	{"jobs", (*run).jobs, false},
	{"neighbours", (*run).neighbours, false},
	{"limit", (*run).limit, false},
	{"sets", (*run).largeSets, false},
	{"installs", (*run).installs, false},
	{"flakes", (*run).flakes, false},
}

type options struct {
	scale   float64
	seed    uint64
	results string
	values  string
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	flag.Float64Var(&o.scale, "scale", 1, "multiplies every count, for quick trials")
	flag.Uint64Var(&o.seed, "seed", 1, "seeds all random timing and order")
	flag.StringVar(&o.results, "results", filepath.Join(tools.Root(), "dist", "bench.json"), "file in which each case replaces its last results")
	flag.StringVar(&o.values, "set", "", "chart values, as for helm --set; ports.pprof=6060 allows profiling")
	publishing := flag.Bool("publish", false, "run nothing, and write the results into the docs")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	chosen, err := choose(flag.Args())
	switch {
	case err != nil:
	case !(o.scale > 0 && o.scale <= 10):
		err = errors.New("the scale must be above 0, and 10 at most")
	case *publishing:
		err = publish(o.results)
	default:
		err = runAll(ctx, chosen, o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(args []string) (chosen []benchmark, err error) {
	var known []string
	for _, b := range benchmarks {
		known = append(known, b.name)
	}
	for _, name := range strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(args, " "), ",", " "))) {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, benchmarks[i])
	}
	if len(chosen) == 0 {
		return benchmarks, nil
	}
	return chosen, nil
}

// runAll goes on after a case that breaks. A missed target is a result, not an error.
func runAll(ctx context.Context, chosen []benchmark, o options) error {
	results, err := report.Load(o.results)
	if err != nil {
		return err
	}
	var errs []error
	var l *lab
	for i, b := range chosen {
		if l == nil {
			if l, err = newLab(ctx, o.values); err != nil {
				return errors.Join(append(errs, err)...)
			}
		}
		log.Println("Measuring:", b.name)
		c, err := l.measure(ctx, b, o)
		if err == nil {
			results[b.name] = c
			fmt.Printf("\n## %s (%d s)\n\n%s\n", b.name, c.Seconds, c.Tables())
			errs = append(errs, results.Save(o.results))
		} else {
			log.Printf("%s broke: %v\n%s", b.name, err, l.InjectorLogs(ctx))
			errs = append(errs, fmt.Errorf("%s: %w", b.name, err))
		}
		if err != nil || !b.light || i == len(chosen)-1 {
			errs, l = append(errs, l.close(ctx)), nil
		}
		if ctx.Err() != nil && l == nil {
			break
		}
	}
	return errors.Join(errs...)
}
