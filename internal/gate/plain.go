package gate

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/version"
	"ready.io/readygate/pkg/requires"
)

// `gate wait` is the gate as a plain init container, which a chart's author writes and no injector knows of.

const plainCommand = "wait"

const plainUsage = `wait REQUIREMENT... [--timeout=DURATION] [--stable-for=DURATION]

Waits until all requirements hold together, with this container's own network, variables and files:

  args: [wait, "tcp:cache:6379", "postgres:$$(DATABASE_URL)"]

  --timeout=DURATION     how long to wait (default 10m); 0 checks once
  --stable-for=DURATION  how long everything must hold without a break

Exit codes: 0 ready, 1 failed, 2 usage, 124 timed out, 143 stopped.`

// cutPlainCommand allows flags before the command, as kubectl does. The injector writes nothing but flags.
func cutPlainCommand(argv []string) (rest []string, found bool) {
	at := slices.Index(argv, plainCommand)
	if at < 0 {
		return nil, false
	}
	return slices.Concat(argv[:at], argv[at+1:]), true
}

// orMissingCommand explains arguments that a person must have written. It quotes none, since one may hold a password.
func orMissingCommand(err error, argv []string) error {
	if slices.ContainsFunc(argv, func(arg string) bool { return !strings.HasPrefix(arg, "-") }) {
		return errors.New(`the first argument must be "wait", as in args: [wait, "tcp:db:5432"]`)
	}
	return err
}

func runPlain(argv []string, log *reporter, drivers netcheck.Drivers, stop <-chan os.Signal) int {
	env := newEnvironment(os.Environ())
	args, err := env.parse(argv)
	if err == nil && args.help {
		log.say(plainUsage)
		return exitStart
	}
	if err == nil {
		err = args.validate(drivers != nil)
	}
	if err != nil {
		log.conclude("Cannot wait: "+sanitize.Line(err.Error()), nil)
		return gateargs.ExitUsage
	}

	log.shownAs = map[string]string{names.StableFor: "--stable-for"}
	log.say("readygate " + version.Version + ": waiting for these, with a time-out of " + args.timeout.String() + ":")
	for _, r := range args.spec.Requirements {
		shown := env.shown(r)
		log.shownAs[r.Redacted()] = shown
		log.say("  " + sanitize.Line(shown))
	}
	for _, warning := range args.spec.Warnings {
		log.say("Note: " + env.hide(warning.Error()))
	}

	checkers := newCheckers(args.spec.Requirements, drivers)
	defer checkers.close()
	g := &gate{
		args:      gateargs.Args{Checks: args.spec.Requirements, Timeout: args.timeout, StableFor: args.stableFor, NoVerdict: true},
		log:       log,
		checks:    checks{check: endingOrphans(withFixedVariables(checkers.check, log.shownAs))},
		variables: &variables{}, // none has a source to follow
	}
	g.afterBlockedRound = g.giveUpEarly
	return g.wait(stop)
}

// withFixedVariables is check in a container whose variables cannot change until it is restarted.
func withFixedVariables(check checkFunc, shownAs map[string]string) checkFunc {
	return func(ctx context.Context, r requires.Requirement) (verdict.Item, string) {
		item, output := check(ctx, r)
		item.Requirement = shownAs[r.Redacted()]
		switch item.Reason {
		case reasons.VariableUnset:
			item.State, item.Hint = verdict.Failed, "Give the variable a value in this container's own env or envFrom."
		case reasons.InvalidValue:
			item.State = verdict.Failed
		case reasons.LoginRefused:
			item.Hint += " A corrected variable is read when this container restarts, after its time-out; password-file= is read at each attempt."
		}
		return item, output
	}
}

// giveUpEarly ends a wait that only a restart can help, since the kubelet then reads Secrets and ConfigMaps again.
func (g *gate) giveUpEarly() (code int, done bool) {
	switch blockers := g.blockers(); {
	case slices.ContainsFunc(blockers, func(item verdict.Item) bool { return item.State == verdict.Failed }):
		g.log.conclude("A requirement has failed.", blockers)
		return gateargs.ExitFailed, true
	case g.args.Timeout == 0:
		g.log.conclude("Checked once.", blockers)
		return gateargs.ExitTimedOut, true
	}
	return 0, false
}
