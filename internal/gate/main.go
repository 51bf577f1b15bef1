// Package gate is the init container's logic: it waits for the verdict that the
// kubelet puts in a file, then for the checks that only the pod itself can make.
package gate

import (
	"cmp"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/version"
)

const exitStart = 0

const usage = `The readygate init container. To run it without the injector, see "wait --help".
The injector writes these arguments:

  --timeout=DURATION     give up after this long, with exit code 124
  --on-timeout=start     exit 0 at the time-out instead
  --keep-waiting         report a time-out or failure, but wait on
  --check=REQUIREMENT    a network check, such as tcp:db:5432 (repeatable)
  --stable-for=DURATION  how long the checks must hold without a break
  --restarted-timeout=DURATION
                         exit 0 after this long, if the pod has started before
  --no-verdict           begin the checks without a verdict, as there is nothing else to wait for
  --hand-over            leave a copy of this program for the container that runs commands
  --take-over            be that container
  --version

Outside a pod, set READYGATE_DIR to the folder of the verdict file,
READYGATE_SHARED_DIR to one for the copy, READYGATE_SOURCES_DIR to that of the Secrets
and ConfigMaps behind its variables, and READYGATE_TERMINATION_LOG to an existing file.`

// Main runs the gate and returns its exit code. Only 0 lets the pod start. drivers may be nil.
func Main(argv []string, out io.Writer, drivers netcheck.Drivers) int {
	// The kernel drops any signal to PID 1 that has no handler, so this comes first.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)

	// One gate runs in every waiting pod, so it trades speed for memory.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)

	log := &reporter{out: out, terminationLog: cmp.Or(os.Getenv("READYGATE_TERMINATION_LOG"), "/dev/termination-log")}
	if len(argv) == 1 {
		switch argv[0] {
		case "--version":
			log.say("readygate gate " + version.Version)
			return 0
		case "--help", "-h":
			log.say(usage)
			return 0
		}
	}
	if rest, isPlain := cutPlainCommand(argv); isPlain {
		return runPlain(rest, log, drivers, stop)
	}
	args, err := gateargs.Parse(argv)
	g := &gate{args: args, log: log, sharedDir: cmp.Or(os.Getenv("READYGATE_SHARED_DIR"), gateargs.SharedDir)}
	checkers := newCheckers(args.Checks, drivers)
	defer checkers.close()
	g.checks.check = checkers.check
	g.variables = newVariables(cmp.Or(os.Getenv("READYGATE_SOURCES_DIR"), gateargs.SourcesDir))
	g.restartAfter, _ = time.ParseDuration(os.Getenv(gateargs.RestartVariable))
	dir := gateargs.Dir
	if args.TakeOver {
		dir, g.checks.check = gateargs.ExecVerdictDir, endingOrphans(g.checks.check)
	}
	g.file = filepath.Join(cmp.Or(os.Getenv("READYGATE_DIR"), dir), gateargs.VerdictFile)
	if err != nil {
		// A pod's arguments cannot be edited, so a release has to work even now.
		g.read()
		if g.verdict.ByHand() {
			log.say(releasedByHand)
			return exitStart
		}
		log.conclude("Cannot wait: "+orMissingCommand(err, argv).Error(), nil)
		return gateargs.ExitUsage
	}
	return g.run(stop)
}

// run is wait, between whatever the pod's other waiting container leaves or needs.
func (g *gate) run(stop <-chan os.Signal) int {
	if g.args.TakeOver {
		g.waited, g.gaveUp = takeOver(g.sharedDir)
		if g.gaveUp {
			g.log.say("The wait has timed out already; starting the pod anyway.")
			return exitStart
		}
	}
	g.log.say(introduction(g.args))
	began := time.Now()
	code := g.wait(stop)
	if code != exitStart || !g.args.HandOver {
		return code
	}
	note := time.Since(began).String()
	if g.gaveUp {
		note = gaveUp
	}
	if err := handOver(g.sharedDir, note); err != nil {
		g.log.conclude("Cannot copy the gate for the container that runs exec: "+sanitize.Line(err.Error()), nil)
		return gateargs.ExitFailed
	}
	return exitStart
}
