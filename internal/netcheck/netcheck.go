// Package netcheck checks requirements over the caller's own network.
package netcheck

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

const (
	attemptTimeout = 5 * time.Second
	maxMessage     = 400
)

// schemes has the check of each network kind.
var schemes = map[requires.Kind]func(checker, context.Context, requires.Requirement) *verdict.Item{
	requires.TCP:   checker.tcp,
	requires.DNS:   checker.dns,
	requires.HTTP:  checker.http,
	requires.HTTPS: checker.http,
}

// Check makes one attempt, of at most five seconds. While nothing changes, it
// returns the same result each time, so that callers can report changes only.
func Check(ctx context.Context, r requires.Requirement) verdict.Item {
	item := checker{resolver: net.DefaultResolver, timeout: attemptTimeout, hostsFile: "/etc/hosts", nameServers: systemNameServers}.check(ctx, r)
	item.Requirement = r.Redacted()
	return item
}

type checker struct {
	resolver *net.Resolver
	roots    *x509.CertPool // nil means the system's
	timeout  time.Duration

	// These serve only to look up the pod's own name.
	hostsFile   string
	nameServers func() []string
}

// blocked is why an attempt did not pass. One that did has no result.
func blocked(reason, message, hint string) *verdict.Item {
	return &verdict.Item{State: verdict.Waiting, Reason: reason, Message: sanitize.Clip(sanitize.Line(message), maxMessage), Hint: hint}
}

func (p checker) check(ctx context.Context, r requires.Requirement) verdict.Item {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	attempt, known := schemes[r.Kind]
	if !known {
		return *blocked("NotANetworkCheck", string(r.Kind)+" is not checked over the network", "")
	}
	if b := attempt(p, ctx, r); b != nil {
		return *b
	}
	return verdict.Item{State: verdict.Ready}
}

func (p checker) tcp(ctx context.Context, r requires.Requirement) *verdict.Item {
	conn, b := p.dial(ctx, r.Address)
	if b == nil {
		_ = conn.Close() // it connected, which is all that was asked
	}
	return b
}

func (p checker) dial(ctx context.Context, address string) (net.Conn, *verdict.Item) {
	dialer := net.Dialer{Resolver: p.resolver, KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialBlocker(address, err)
	}
	return conn, nil
}
