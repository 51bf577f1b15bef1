// Package drivers checks databases and brokers with their client libraries.
//
// A blocker here is made of our own words and of error codes, never of a driver's or a server's text:
// that may quote a password, a URL or the data.
package drivers

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
)

type protocol struct {
	name string
	// open logs in. It returns neither result if the check has passed without a session.
	open func(context.Context, *session) (client, *verdict.Item)
	// recognises judges the first bytes from a server, before a driver takes them for the length of a huge message.
	recognises func(first [5]byte) bool
	// prefersTLS is for protocols that negotiate it on their ordinary port.
	prefersTLS bool
}

// client is a driver's side of a session.
type client interface {
	// check leaves the session idle, so that it can be asked again.
	check(context.Context) *verdict.Item
	close(context.Context)
}

// protocols is keyed by serverurl's Protocol.
var protocols = map[requires.Kind]protocol{
	requires.Postgres: {"PostgreSQL", openPostgres, func(b [5]byte) bool {
		return strings.IndexByte("NSERv", b[0]) >= 0 && b[1] == 0 || b[0] == tlsHandshake
	}, true},
	requires.MySQL:   {"MySQL", openMySQL, func(b [5]byte) bool { return b[2] == 0 && b[3] == 0 && (b[4] == 10 || b[4] == 0xff) }, true},
	requires.Redis:   {"Redis", openRedis, func(b [5]byte) bool { return b[0] == '+' || b[0] == '-' }, false},
	requires.MongoDB: {"MongoDB", openMongoDB, func(b [5]byte) bool { return b[2] == 0 && b[3] == 0 }, false},
	requires.AMQP:    {"AMQP 0-9-1", openAMQP, func(b [5]byte) bool { return b == [5]byte{1} }, false},
	requires.Kafka:   {"Kafka", openKafka, func(b [5]byte) bool { return b[0] == 0 && b[1] == 0 && b[4] == 0 }, false},
	requires.GRPC:    {"gRPC", openGRPC, func(b [5]byte) bool { return b[0] == 0 && b[3] == 4 }, false},
}

// All has every driver.
type All struct{}

// Check holds if any of the URL's hosts does.
func (All) Check(ctx context.Context, r requires.Requirement, network netcheck.Network) *verdict.Item {
	t, b := newTarget(r, network)
	if b == nil && t.url.SRV {
		b = t.lookUpHosts(ctx)
	}
	if b != nil {
		return b
	}

	known := network.Sessions(func() io.Closer { return &hosts{all: map[hostKey]*host{}} }).(*hosts)

	// Attempts run to their end even if another has passed: MySQL blocks a client that keeps hanging up in mid-handshake.
	deadline, _ := ctx.Deadline()
	blockers, finished := make([]*verdict.Item, len(t.url.Hosts)), make(chan int, len(t.url.Hosts))
	for i, address := range t.url.Hosts {
		go func() {
			ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
			defer cancel()
			blockers[i] = known.check(ctx, t, address)
			finished <- i
		}()
	}
	for left, ended := len(blockers), ctx.Done(); left > 0; {
		select {
		case i := <-finished:
			left--
			if blockers[i] == nil {
				return nil
			}
		case <-ended:
			ended = nil
			if errors.Is(ctx.Err(), context.Canceled) {
				return netcheck.ConnectionBlocker(network.Name(t.url.Hosts[0]), ctx.Err())
			}
		}
	}
	b = mostTelling(blockers)
	if strings.HasSuffix(r.Address, "\n") || strings.HasSuffix(t.Login.Password, "\n") {
		b.Hint = "The URL or the password ends in a line break; a Secret that is made with echo needs -n. " + b.Hint
	}
	return b
}

// mostTelling prefers what a server said to the silence of another.
func mostTelling(blockers []*verdict.Item) *verdict.Item {
	silent := []string{reasons.NameNotFound, reasons.ConnectionRefused, reasons.ConnectionTimedOut, reasons.Unreachable}
	b := blockers[max(0, slices.IndexFunc(blockers, func(b *verdict.Item) bool { return !slices.Contains(silent, b.Reason) }))]
	if len(blockers) > 1 {
		b.Message += "; none of the " + strconv.Itoa(len(blockers)) + " hosts passes"
	}
	return b
}
