package netcheck

import (
	"context"
	"net"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

func init() { schemes[requires.TCP] = checker.tcp }

func (p checker) tcp(ctx context.Context, r requires.Requirement) *verdict.Result {
	conn, b := p.dial(ctx, r.Address)
	if b == nil {
		_ = conn.Close() // it connected, which is all that was asked
	}
	return b
}

func (p checker) dial(ctx context.Context, address string) (net.Conn, *verdict.Result) {
	dialer := net.Dialer{Resolver: p.resolver, KeepAlive: -1}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialBlocker(address, err)
	}
	return conn, nil
}
