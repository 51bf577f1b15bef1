// Package netcheck checks requirements over the caller's own network, and with its own variables, files and programs.
package netcheck

import (
	"context"
	"crypto/x509"
	"net"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/internal/variable"
	"ready.io/readygate/pkg/requires"
)

const maxMessage = 400

// schemes has the check of each kind that needs no driver.
var schemes = map[requires.Kind]func(attempt, context.Context, requires.Requirement) *verdict.Item{
	requires.TCP:   attempt.tcp,
	requires.DNS:   attempt.dns,
	requires.HTTP:  attempt.http,
	requires.HTTPS: attempt.http,
	requires.Exec:  attempt.exec,
}

// attempt is one try at a requirement.
type attempt struct {
	env      Env
	memory   *memory
	resolver *net.Resolver
	roots    *x509.CertPool // nil means the system's
	drivers  Drivers
	output   *string

	timeout, dialTimeout time.Duration

	// Of the requirement as it is written.
	variables     []string
	standIn       string
	givesPassword bool

	// These serve only to look up the pod's own name.
	hostsFile   string
	nameServers func() []string
}

// Blocked is why an attempt did not pass. One that did has no result.
func Blocked(reason, message, hint string) *verdict.Item {
	return &verdict.Item{State: verdict.Waiting, Reason: reason, Message: sanitize.Clip(sanitize.Line(message), maxMessage), Hint: hint}
}

func (p attempt) check(ctx context.Context, written requires.Requirement) verdict.Item {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	try, known := schemes[written.Kind]
	if written.NeedsDriver() {
		try = attempt.driver
	} else if !known {
		return *Blocked(reasons.NotANetworkCheck, string(written.Kind)+" is not checked over the network", "")
	}
	p.variables, p.standIn = Variables(written), standIn(written)
	p.givesPassword = written.Login.Password+written.Login.PasswordFile != ""
	r, b := resolve(written, p.env.lookUp)
	if b == nil {
		b = try(p, ctx, r)
	}
	if b == nil {
		return verdict.Item{State: verdict.Ready}
	}
	// The names in a certificate would give the host away.
	if (p.standIn != "" || variable.In(written.TLS.ServerName)) && b.Reason == reasons.CertificateNameMismatch {
		b.Message = p.name("the server") + " has a certificate for another name"
	}
	return *b
}

func (p attempt) tcp(ctx context.Context, r requires.Requirement) *verdict.Item {
	conn, b := p.dial(ctx, r.Address)
	if b == nil {
		_ = conn.Close() // it connected, which is all that was asked
	}
	return b
}

func (p attempt) dial(ctx context.Context, address string) (net.Conn, *verdict.Item) {
	dialer := net.Dialer{Resolver: p.resolver, Timeout: p.dialTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialBlocker(p.name(address), err)
	}
	return conn, nil
}
