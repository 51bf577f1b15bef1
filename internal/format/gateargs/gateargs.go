// Package gateargs defines the init container's arguments. They are a stored
// format: a pod keeps the ones it was created with across upgrades.
package gateargs

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

const (
	// Dir is where the downward-API volume is mounted.
	Dir = "/readygate"
	// VerdictFile is the volume's item that holds the verdict.
	VerdictFile = "verdict"

	// SharedDir is the emptyDir in which the gate leaves ProgramFile for the container that runs commands.
	SharedDir   = "/readygate-exec"
	ProgramFile = "gate"
	// ExecVerdictDir is that container's Dir. It differs, since a mount at Dir is what marks the gate.
	ExecVerdictDir = "/readygate-verdict"
)

// The gate's exit codes, which the command line shares. Only 0 lets the pod start.
const (
	ExitFailed   = 1
	ExitUsage    = 2
	ExitRestart  = 75
	ExitTimedOut = 124
)

// ExitOnSignal is the exit code of a wait that the signal has ended, as in a shell.
func ExitOnSignal(signal os.Signal) int {
	number, _ := signal.(syscall.Signal)
	return 128 + int(number)
}

const (
	timeoutFlag        = "--timeout="
	startOnTimeoutFlag = "--on-timeout=start"
	keepWaitingFlag    = "--keep-waiting"
	stableForFlag      = "--stable-for="
	checkFlag          = "--check="
	handOverFlag       = "--hand-over"
	takeOverFlag       = "--take-over"
	restartedFlag      = "--restarted-timeout="
	noVerdictFlag      = "--no-verdict"
)

// Args tells the gate how to wait.
type Args struct {
	// Timeout runs from the gate's start; zero is for ever.
	Timeout        time.Duration
	StartOnTimeout bool
	// KeepWaiting is for restartPolicy Always, where giving up would only add back-off.
	KeepWaiting bool
	// StableFor is how long Checks must hold without a break.
	StableFor time.Duration
	// Checks are the in-pod requirements.
	Checks []requires.Requirement
	// HandOver is for the gate of a pod with commands, and TakeOver for the container that runs them.
	HandOver, TakeOver bool
	// NoVerdict is for a pod whose requirements are all checked inside it. The gate then heeds a verdict, but awaits none.
	NoVerdict bool
	// RestartedTimeout is the longest that Checks hold a pod which has started before. It is zero in pods of earlier releases.
	RestartedTimeout time.Duration
}

// Encode returns the arguments for a pod spec. Every "$" is doubled, so that the
// kubelet's $(VAR) expansion hands the gate exactly what the user wrote.
func (a Args) Encode() []string {
	var args []string
	if a.Timeout > 0 {
		args = append(args, timeoutFlag+a.Timeout.String())
	}
	if a.StartOnTimeout {
		args = append(args, startOnTimeoutFlag)
	}
	if a.KeepWaiting {
		args = append(args, keepWaitingFlag)
	}
	if a.StableFor > 0 {
		args = append(args, stableForFlag+a.StableFor.String())
	}
	if a.RestartedTimeout > 0 {
		args = append(args, restartedFlag+a.RestartedTimeout.String())
	}
	if a.NoVerdict {
		args = append(args, noVerdictFlag)
	}
	if a.HandOver {
		args = append(args, handOverFlag)
	}
	if a.TakeOver {
		args = append(args, takeOverFlag)
	}
	for _, check := range a.Checks {
		args = append(args, checkFlag+strings.ReplaceAll(check.String(), "$", "$$"))
	}
	return args
}

// Split finds the gate's own arguments at the end of a container's command line, before which another webhook may have put a wrapper.
func Split(words []string) (program, args []string) {
	at := len(words)
	for at > 0 && strings.HasPrefix(words[at-1], "--") {
		at--
	}
	return words[:at:at], words[at:]
}

// Decode reads arguments as Encode wrote them into a pod spec. Beside an error it still returns all that it could read.
func Decode(specArgs []string) (a Args, err error) {
	for _, arg := range specArgs {
		err = errors.Join(err, a.set(strings.ReplaceAll(arg, "$$", "$")))
	}
	return a, err
}

// Spec reads the annotations of a pod whose gate has these arguments.
func (a Args) Spec(annotations map[string]string) (requires.Spec, error) {
	return requires.FromStored(annotations, a.Checks)
}

// TimeoutOf returns the time-out of a gate that has this verdict. Zero is for ever.
func (a Args) TimeoutOf(v verdict.Verdict) time.Duration {
	if v.Started && (a.Timeout == 0 || a.Timeout > a.RestartedTimeout) {
		return a.RestartedTimeout
	}
	return a.Timeout
}

// Runs reports whether the gate makes this check.
func (a Args) Runs(r requires.Requirement) bool { return r.In(a.Checks) }

// With adds the checks of the pod's other waiting container.
func (a Args) With(other Args) Args {
	a.Checks = slices.Concat(a.Checks, other.Checks)
	return a
}

// Parse reads arguments as the process receives them, without the program's name.
// An unknown one is an error: ignoring it could skip a check.
func Parse(argv []string) (Args, error) {
	var a Args
	for _, arg := range argv {
		if err := a.set(arg); err != nil {
			return Args{}, err
		}
	}
	return a, nil
}

func (a *Args) set(arg string) (err error) {
	name, value, _ := strings.Cut(arg, "=")
	switch {
	case arg == startOnTimeoutFlag:
		a.StartOnTimeout = true
	case arg == keepWaitingFlag:
		a.KeepWaiting = true
	case strings.HasPrefix(arg, restartedFlag):
		a.RestartedTimeout, err = requires.ParseDuration(value)
	case arg == noVerdictFlag:
		a.NoVerdict = true
	case arg == handOverFlag:
		a.HandOver = true
	case arg == takeOverFlag:
		a.TakeOver = true
	case strings.HasPrefix(arg, timeoutFlag):
		a.Timeout, err = requires.ParseDuration(value)
	case strings.HasPrefix(arg, stableForFlag):
		a.StableFor, err = requires.ParseDuration(value)
	case strings.HasPrefix(arg, checkFlag):
		err = a.addCheck(value)
	default:
		err = errors.New("not known to this version; use the same version of the gate and the injector")
	}
	if err != nil {
		return errors.New("argument " + sanitize.Clip(sanitize.Line(name), 40) + ": " + err.Error())
	}
	return nil
}

func (a *Args) addCheck(text string) error {
	checks, err := requires.ParseWholeURLs(text)
	if err != nil {
		return err
	}
	if len(checks) != 1 || !checks[0].InPod() {
		return errors.New("want one network check")
	}
	a.Checks = append(a.Checks, checks[0])
	return nil
}
