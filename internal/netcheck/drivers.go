package netcheck

import (
	"cmp"
	"context"
	"io"
	"net"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// Drivers check databases and brokers. They are passed in, so that only the programs which need them link them.
type Drivers interface {
	// Check returns nil if the requirement holds. Its variables are filled in, and must not be repeated in a blocker.
	Check(context.Context, requires.Requirement, Network) *verdict.Item
}

// Network lends drivers the connections and the words of the other checks.
type Network struct{ attempt attempt }

// Name is what a message calls the server at this address.
func (n Network) Name(address string) string { return n.attempt.name(address) }

// Resolver looks names up.
func (n Network) Resolver() *net.Resolver { return n.attempt.resolver }

// Dial opens a TCP connection.
func (n Network) Dial(ctx context.Context, address string) (net.Conn, *verdict.Item) {
	return n.attempt.dial(ctx, address)
}

// LookUp reads a variable that the usual client would read by itself.
func (n Network) LookUp(name string) (string, bool) { return n.attempt.env.lookUp(name) }

// Now is the caller's time.
func (n Network) Now() time.Time { return n.attempt.env.now() }

// GivesPassword reports whether the requirement has password= or password-file=, even if that came out empty.
func (n Network) GivesPassword() bool { return n.attempt.givesPassword }

// Sessions returns the same value at each attempt of one Checker, whose Close closes it.
func (n Network) Sessions(create func() io.Closer) io.Closer {
	if n.attempt.memory.sessions == nil {
		n.attempt.memory.sessions = create()
	}
	return n.attempt.memory.sessions
}

func (p attempt) driver(ctx context.Context, r requires.Requirement) *verdict.Item {
	if p.drivers == nil {
		return Blocked(reasons.NoDriver, "this program has no driver for "+string(r.Kind), "The pod needs the gate-protocols image; see the chart's image.protocols.")
	}
	return p.drivers.Check(ctx, r, Network{p})
}

func (p attempt) name(address string) string { return cmp.Or(p.standIn, address) }
