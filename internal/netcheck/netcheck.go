// Package netcheck checks the tcp, dns, http and https requirements over the caller's own network.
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

// Check makes one attempt, of at most five seconds. While nothing changes, it
// returns the same item each time, so that callers can report changes only.
func Check(ctx context.Context, r requires.Requirement) verdict.Item {
	return prober{resolver: net.DefaultResolver, timeout: attemptTimeout, hostsFile: "/etc/hosts", nameServers: systemNameServers}.check(ctx, r)
}

type prober struct {
	resolver *net.Resolver
	roots    *x509.CertPool // nil means the system's
	timeout  time.Duration

	// These serve only to look up the pod's own name.
	hostsFile   string
	nameServers func() []string
}

// blocker is why an attempt did not pass.
type blocker struct{ reason, message, hint string }

func (p prober) check(ctx context.Context, r requires.Requirement) verdict.Item {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()

	item := verdict.Item{State: verdict.Ready, Requirement: r.Redacted()}
	var b *blocker
	switch r.Kind {
	case requires.TCP:
		b = p.tcp(ctx, r.Address)
	case requires.DNS:
		b = p.dns(ctx, r.Name)
	case requires.HTTP, requires.HTTPS:
		b = p.http(ctx, r)
	default:
		b = &blocker{reason: "NotANetworkCheck", message: "only tcp, dns, http and https are checked over the network"}
	}
	if b != nil {
		item.State, item.Reason, item.Hint = verdict.Waiting, b.reason, b.hint
		item.Message = sanitize.Clip(sanitize.Line(b.message), maxMessage)
	}
	return item
}

func (p prober) tcp(ctx context.Context, address string) *blocker {
	conn, b := p.dial(ctx, address)
	if b == nil {
		_ = conn.Close() // it connected, which is all that was asked
	}
	return b
}

func (p prober) dial(ctx context.Context, address string) (net.Conn, *blocker) {
	dialer := net.Dialer{Resolver: p.resolver, KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialBlocker(address, err)
	}
	return conn, nil
}
