package gate

import (
	"context"
	"sync"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
)

// checkers keeps each requirement's session, and its memory of refused logins, even while the rounds are stopped.
type checkers map[string]*netcheck.Checker

func newCheckers(requirements []requires.Requirement, drivers netcheck.Drivers) checkers {
	all := checkers{}
	for _, r := range requirements {
		all[r.String()] = netcheck.NewChecker(r, netcheck.Env{}, drivers)
	}
	return all
}

func (c checkers) check(ctx context.Context, r requires.Requirement) (verdict.Item, string) {
	return c[r.String()].Check(ctx)
}

// close ends the sessions cleanly. Stop the rounds first.
func (c checkers) close() {
	var all sync.WaitGroup
	for _, checker := range c {
		all.Go(checker.Close)
	}
	all.Wait()
}
