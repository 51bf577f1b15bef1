package netcheck

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// An attempt has twice as long as the last one took, within these bounds. So a
// server that hangs is reported soon, and one that is merely slow still passes.
const (
	minAttemptTimeout = 5 * time.Second
	maxAttemptTimeout = 30 * time.Second
)

// Env is what a Checker takes from its caller. The zero value is the process's own variables and clock.
type Env struct {
	// LookUp is asked again at each attempt.
	LookUp func(name string) (value string, set bool)
	// Now times the pauses after refused logins, and the age of a session.
	Now func() time.Time
}

// Checker checks one requirement again and again, and spares the server: it keeps
// its session between attempts, and after a refused login it waits before the next.
type Checker struct {
	requirement requires.Requirement
	base        attempt

	mu       sync.Mutex // held for a whole attempt
	lastTook time.Duration
}

// memory is what an attempt leaves for the next.
type memory struct {
	sessions  io.Closer // a driver's
	httpLogin Backoff
}

// NewChecker makes no connection yet. drivers may be nil.
func NewChecker(r requires.Requirement, env Env, drivers Drivers) *Checker {
	return &Checker{requirement: r, base: attempt{
		env: env, drivers: drivers, memory: new(memory),
		resolver: net.DefaultResolver, hostsFile: "/etc/hosts", nameServers: systemNameServers,
	}}
}

// Check makes one attempt, with variables and files read anew. While a refused login must not be repeated,
// it answers at once with that refusal. As long as nothing changes it returns the same item, so that callers can report
// changes only. No item holds the value of a variable. output is what a command that did not pass printed last.
func (c *Checker) Check(ctx context.Context) (item verdict.Item, output string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a, began := c.base, time.Now()
	a.timeout, a.output = c.timeout(), &output
	a.dialTimeout = cmp.Or(c.requirement.AttemptTimeout, minAttemptTimeout)
	item = a.check(ctx, c.requirement)
	c.lastTook = time.Since(began)
	item.Requirement = c.requirement.Redacted()
	return item, output
}

func (c *Checker) timeout() time.Duration {
	if c.requirement.Kind == requires.Exec {
		return cmp.Or(c.requirement.AttemptTimeout, commandTimeout)
	}
	return cmp.Or(c.requirement.AttemptTimeout, min(max(2*c.lastTook, minAttemptTimeout), maxAttemptTimeout))
}

// Close ends the sessions cleanly, in about a second at most. It first waits for a Check that is under way, so cancel that.
// The Checker stays usable, and still remembers refused logins.
func (c *Checker) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sessions := c.base.memory.sessions; sessions != nil {
		_ = sessions.Close() // a server that is gone needs no farewell
	}
}

// Check makes a single attempt. A caller that repeats it must use a Checker.
func Check(ctx context.Context, r requires.Requirement, drivers Drivers) (item verdict.Item, output string) {
	c := NewChecker(r, Env{}, drivers)
	defer c.Close()
	return c.Check(ctx)
}

func (e Env) lookUp(name string) (string, bool) {
	if e.LookUp == nil {
		return os.LookupEnv(name)
	}
	return e.LookUp(name)
}

func (e Env) now() time.Time {
	if e.Now == nil {
		return time.Now()
	}
	return e.Now()
}
