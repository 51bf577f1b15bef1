// Package gate is the init container's logic: it waits for the verdict that the
// kubelet puts in a file, then for the checks that only the pod itself can make.
package gate

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/version"
)

const (
	exitStart  = 0
	exitSignal = 128 // plus the signal's number, as in a shell
)

const usage = `The readygate init container. The injector adds it to a pod and writes its arguments.

  --timeout=DURATION     give up after this long, with exit code 124
  --on-timeout=start     exit 0 at the time-out instead
  --keep-waiting         report a time-out or failure, but wait on
  --check=REQUIREMENT    a network check, such as tcp:db:5432 (repeatable)
  --stable-for=DURATION  how long the checks must hold without a break
  --version

Outside a pod, set READYGATE_DIR to the folder of the verdict file, and
READYGATE_TERMINATION_LOG to an existing file.`

// Main runs the gate and returns its exit code. Only 0 lets the pod start.
func Main(argv []string, out io.Writer, stop <-chan os.Signal) int {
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
	file := filepath.Join(cmp.Or(os.Getenv("READYGATE_DIR"), gateargs.Dir), gateargs.VerdictFile)
	args, err := gateargs.Parse(argv)
	if err != nil {
		// A pod's arguments cannot be edited, so a release has to work even now.
		if v, _, _ := readVerdict(file); v.ByHand() {
			log.say(releasedByHand)
			return exitStart
		}
		log.conclude("Cannot wait: "+err.Error(), nil)
		return gateargs.ExitUsage
	}
	return (&gate{args: args, file: file, log: log}).wait(stop)
}
