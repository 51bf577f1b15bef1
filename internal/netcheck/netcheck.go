// Package netcheck checks requirements over the caller's own network, and with its own variables, files and programs.
package netcheck

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"os"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

const (
	attemptTimeout = 5 * time.Second
	maxMessage     = 400
)

// schemes has the check of each kind that needs no driver.
var schemes = map[requires.Kind]func(checker, context.Context, requires.Requirement) *verdict.Item{
	requires.TCP:   checker.tcp,
	requires.DNS:   checker.dns,
	requires.HTTP:  checker.http,
	requires.HTTPS: checker.http,
	requires.Exec:  checker.exec,
}

// Check makes one attempt, of at most five seconds unless it runs a command. While nothing changes, it returns the
// same item each time, so that callers can report changes only. No item holds the value of a variable.
// output is the last line of a command that did not pass. drivers may be nil.
func Check(ctx context.Context, r requires.Requirement, drivers Drivers) (item verdict.Item, output string) {
	p := checker{resolver: net.DefaultResolver, timeout: attemptTimeout, drivers: drivers, output: &output, hostsFile: "/etc/hosts", nameServers: systemNameServers}
	if r.Kind == requires.Exec {
		p.timeout = cmp.Or(r.Exec.AttemptTimeout, commandTimeout)
	}
	item = p.check(ctx, r)
	item.Requirement = r.Redacted()
	return item, output
}

type checker struct {
	resolver *net.Resolver
	roots    *x509.CertPool // nil means the system's
	timeout  time.Duration
	drivers  Drivers
	output   *string

	// Of the requirement as it is written.
	variables []string
	standIn   string

	// These serve only to look up the pod's own name.
	hostsFile   string
	nameServers func() []string
}

// Blocked is why an attempt did not pass. One that did has no result.
func Blocked(reason, message, hint string) *verdict.Item {
	return &verdict.Item{State: verdict.Waiting, Reason: reason, Message: sanitize.Clip(sanitize.Line(message), maxMessage), Hint: hint}
}

func (p checker) check(ctx context.Context, written requires.Requirement) verdict.Item {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	attempt, known := schemes[written.Kind]
	if written.NeedsDriver() {
		attempt = checker.driver
	} else if !known {
		return *Blocked("NotANetworkCheck", string(written.Kind)+" is not checked over the network", "")
	}
	p.variables, p.standIn = Variables(written), standIn(written)
	r, b := resolve(written, os.LookupEnv)
	if b == nil {
		b = attempt(p, ctx, r)
	}
	if b == nil {
		return verdict.Item{State: verdict.Ready}
	}
	// The names in a certificate would give the host away.
	if p.standIn != "" && b.Reason == reasonNameMismatch {
		b.Message = p.standIn + " has a certificate for another name"
	}
	return *b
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
		return nil, dialBlocker(p.name(address), err)
	}
	return conn, nil
}
