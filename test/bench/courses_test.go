package bench

import (
	"context"
	"strings"
	"time"

	"ready.io/readygate/test/fixture"
)

const (
	// longestStage is the most that a dependency stays in one broken state, once a pod could have met it.
	longestStage = 3 * time.Second
	longestFlap  = 1500 * time.Millisecond
	stableFor    = 4 * time.Second
)

// course is a race, ready to run.
type course struct {
	*fixture.Race
	n         *fixture.Namespace
	idiom     string // a shell command
	stableFor time.Duration
	steps     []step
}

// step is a change to the dependency, made a random time of at most within after the one before.
type step struct {
	within time.Duration
	change func(context.Context) error
}

// setUp returns one course for all three arms, or one for each.
type setUp func(context.Context, *lab) ([]*course, error)

func staged(newRace func(context.Context, *fixture.Namespace) (*fixture.Race, error), idiom func(*course) string) setUp {
	return func(ctx context.Context, l *lab) ([]*course, error) {
		n, err := l.NewNamespace(ctx)
		if err != nil {
			return nil, err
		}
		race, err := newRace(ctx, n)
		if err != nil {
			return nil, err
		}
		c := &course{Race: race, n: n}
		c.idiom = idiom(c)
		for _, stage := range c.Stages {
			c.steps = append(c.steps, step{longestStage, stage.Mend})
		}
		return []*course{c}, nil
	}
}

// flapping binds and unbinds twice before the binding stays.
func flapping(ctx context.Context, l *lab) ([]*course, error) {
	n, err := l.NewNamespace(ctx)
	if err != nil {
		return nil, err
	}
	race, remove, err := fixture.FlappingBinding(ctx, n)
	if err != nil {
		return nil, err
	}
	bind, unbind := step{longestFlap, race.Stages[0].Mend}, step{longestFlap, remove}
	return []*course{{
		Race: race, n: n, idiom: kubectlWait("create", "rolebinding/"+race.Account),
		stableFor: stableFor, steps: []step{bind, unbind, bind, unbind, bind},
	}}, nil
}

// lingering has a course for each arm, since only one pod can recreate a binding.
func lingering(ctx context.Context, l *lab) (courses []*course, err error) {
	one := staged(fixture.LingeringBinding, func(*course) string { return kubectlWait("delete", "rolebinding/editors") })
	for range arms {
		c, err := one(ctx, l)
		if err != nil {
			return nil, err
		}
		courses = append(courses, c...)
	}
	return courses, nil
}

func kubectlWait(what, object string) string {
	return "kubectl wait --timeout=2m --for=" + what + " " + object
}

func waitForAccount(c *course) string { return kubectlWait("create", "serviceaccount/"+c.Account) }

func waitForDeployment(*course) string {
	return kubectlWait("condition=Available", "deployment/"+fixture.WebhookServer)
}

func waitForPolicies(c *course) string {
	return waitForCRD("authorizationpolicies.security." + c.n.Group())
}

func waitForPodDefaults(c *course) string {
	return waitForCRD(strings.TrimPrefix(c.Requirements[0], "crd:") + "." + c.n.Group())
}

// waitForCRD needs two commands, because waiting for a condition fails at once on a missing object.
func waitForCRD(name string) string {
	return kubectlWait("create", "crd/"+name) + " && " + kubectlWait("condition=Established", "crd/"+name)
}
