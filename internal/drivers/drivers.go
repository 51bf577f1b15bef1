// Package drivers checks databases and brokers with their client libraries.
//
// A blocker here is made of our own words and of error codes, never of a driver's or a server's text:
// that may quote a password, a URL or the data.
package drivers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/internal/serverurl"
	"ready.io/readygate/pkg/requires"
)

type protocol struct {
	name  string
	check func(context.Context, *session) *verdict.Item
	// recognises judges the first bytes from a server, before a driver takes them for the length of a huge message.
	recognises func(first [5]byte) bool
	// prefersTLS is for protocols that negotiate it on their ordinary port.
	prefersTLS bool
}

// protocols is keyed by serverurl's Protocol.
var protocols = map[requires.Kind]protocol{
	requires.Postgres: {"PostgreSQL", checkPostgres, func(b [5]byte) bool { return strings.IndexByte("NSERv", b[0]) >= 0 && b[1] == 0 }, true},
	requires.MySQL:    {"MySQL", checkMySQL, func(b [5]byte) bool { return b[2] == 0 && b[3] == 0 && (b[4] == 10 || b[4] == 0xff) }, true},
	requires.Redis:    {"Redis", checkRedis, func(b [5]byte) bool { return b[0] == '+' || b[0] == '-' }, false},
	requires.MongoDB:  {"MongoDB", checkMongoDB, func(b [5]byte) bool { return b[2] == 0 && b[3] == 0 }, false},
	requires.AMQP:     {"AMQP 0-9-1", checkAMQP, func(b [5]byte) bool { return b == [5]byte{1} }, false},
	requires.Kafka:    {"Kafka", checkKafka, func(b [5]byte) bool { return b[0] == 0 && b[1] == 0 && b[4] == 0 }, false},
	requires.GRPC:     {"gRPC", checkGRPC, func(b [5]byte) bool { return b[0] == 0 && b[3] == 4 }, false},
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

	// Attempts run to their end even if another has passed: MySQL blocks a client that keeps hanging up in mid-handshake.
	deadline, _ := ctx.Deadline()
	blockers, finished := make([]*verdict.Item, len(t.url.Hosts)), make(chan int, len(t.url.Hosts))
	for i, address := range t.url.Hosts {
		go func() {
			ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
			defer cancel()
			blockers[i] = t.protocol.check(ctx, t.session(address))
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
	return mostTelling(blockers)
}

// mostTelling prefers what a server said to the silence of another.
func mostTelling(blockers []*verdict.Item) *verdict.Item {
	silent := []string{"NameNotFound", "ConnectionRefused", "ConnectionTimedOut", "Unreachable"}
	b := blockers[max(0, slices.IndexFunc(blockers, func(b *verdict.Item) bool { return !slices.Contains(silent, b.Reason) }))]
	if len(blockers) > 1 {
		b.Message += "; none of the " + strconv.Itoa(len(blockers)) + " hosts passes"
	}
	return b
}

// target is a requirement whose options and URL are merged.
type target struct {
	requires.Requirement
	protocol protocol
	url      serverurl.URL
	tls      tlsSettings
	network  netcheck.Network
}

func newTarget(r requires.Requirement, network netcheck.Network) (t *target, b *verdict.Item) {
	written, _ := serverurl.SchemeNamed(string(r.Kind))
	u, err := serverurl.Parse(r.Address)
	if err != nil {
		return nil, netcheck.InvalidValue(err.Error())
	}
	if u.Protocol != written.Protocol {
		return nil, netcheck.InvalidValue("the URL is for " + u.Protocol + ", not " + written.Protocol)
	}
	u.TLS = u.TLS || written.TLS
	r.Login.User, r.Login.Password = cmp.Or(r.Login.User, u.User), cmp.Or(r.Login.Password, u.Password)
	r.Server.Primary = r.Server.Primary || slices.Contains([]string{"read-write", "primary", "master"}, u.Parameter("target_session_attrs", "targetservertype"))
	t = &target{Requirement: r, protocol: protocols[requires.Kind(u.Protocol)], url: u, network: network}
	t.tls, b = newTLSSettings(r, u, t.protocol.prefersTLS)
	return t, b
}

// anonymous is true if there are no credentials to try.
func (t *target) anonymous() bool { return t.Login.User == "" && t.Login.Password == "" }
