package gate

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// plainTimeout is how often a waiting init container exits, which shows its blockers in `kubectl describe` and lets the
// kubelet start it with fresh variables. After a shorter run the kubelet would add ever more back-off.
const plainTimeout = 10 * time.Minute

// plainArgs are those of `gate wait`. People write them, so they are read as `kubectl ready wait` reads its own.
type plainArgs struct {
	spec      requires.Spec
	timeout   time.Duration // zero checks once
	stableFor time.Duration
	help      bool
}

func parsePlainArgs(argv []string) (plainArgs, error) {
	args := plainArgs{timeout: plainTimeout}
	words, err := args.takeFlags(argv)
	if err != nil || args.help {
		return args, err
	}
	args.spec, err = requires.FromArgs(words)
	return args, err
}

// takeFlags returns the arguments that are not flags. A flag's value follows "=", a space, or is the next argument.
// The flag package would stop at the first requirement.
func (a *plainArgs) takeFlags(argv []string) (words []string, err error) {
	durations := map[string]*time.Duration{"timeout": &a.timeout, "stable-for": &a.stableFor}
	for i := 0; i < len(argv); i++ {
		arg := strings.TrimSpace(argv[i])
		if arg == "--" {
			return append(words, argv[i+1:]...), nil
		}
		name, value, hasValue := cutFlag(arg)
		switch duration, known := durations[name]; {
		case name == "":
			words = append(words, argv[i])
		case name == "help" || name == "h":
			a.help = true
		case !known:
			return nil, fmt.Errorf("unknown flag %q; the flags are --timeout and --stable-for", sanitize.Clip(name, 40))
		case !hasValue && i+1 == len(argv):
			return nil, fmt.Errorf("--%s has no value; write --%[1]s=90s", name)
		default:
			if !hasValue {
				i++
				value = argv[i]
			}
			*duration, err = requires.ParseDuration(value)
			if err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	return words, nil
}

// cutFlag returns no name for what is not a flag, such as the bullet of a list of requirements.
func cutFlag(arg string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	arg = strings.TrimLeft(arg, "-")
	end := strings.IndexFunc(arg, func(r rune) bool { return r == '=' || unicode.IsSpace(r) })
	if end < 0 {
		return arg, "", false
	}
	return arg[:end], strings.TrimLeft(arg[end:], "= "), true
}

// validate refuses a wait that this image could never end.
func (a plainArgs) validate(hasDrivers bool) error {
	if a.stableFor > 0 && a.stableFor >= a.timeout {
		return fmt.Errorf("--stable-for %s cannot be met within --timeout %s; raise the time-out", a.stableFor, a.timeout)
	}
	for _, r := range a.spec.Requirements {
		if !r.InPod() {
			return errors.New(string(r.Kind) + ": is checked through the API server, and this image has no client for it; " +
				"use the image kubectl-ready, which takes the same arguments and waits with the pod's own account")
		}
	}
	for _, r := range a.spec.Requirements {
		if r.NeedsDriver() && !hasDrivers {
			return errors.New(string(r.Kind) + ": needs a driver, and this image has none; use the image gate-protocols, which takes the same arguments")
		}
	}
	return nil
}
