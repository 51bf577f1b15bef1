package netcheck

import (
	"context"
	"encoding/binary"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

// patient is for attempts that end by themselves, and hasty for those that only the time-out ends.
const (
	patient = 30 * time.Second
	hasty   = time.Second
)

// expect makes two attempts, which must agree word for word. An empty reason means ready.
func expect(t *testing.T, p attempt, text, reason string) verdict.Item {
	t.Helper()
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	p.memory = new(memory)
	item := p.check(t.Context(), parsed[0])
	assert.Equal(t, reason, item.Reason, "%s: %s", text, item.Message)
	assert.Equal(t, reason == "", item.State == verdict.Ready, text)
	assert.Equal(t, reason == "", item.Hint == "", text)
	assert.Equal(t, item, p.check(t.Context(), parsed[0]), "the answer must be stable")
	return item
}

const (
	dnsFound    = 0
	dnsFailure  = 2
	dnsNotFound = 3
	dnsSilent   = -1
)

// serveDNS answers every query with the code in outcome; what it finds is 127.0.0.1.
func serveDNS(t *testing.T, outcome *atomic.Int32) *net.Resolver {
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for {
			query := make([]byte, 1500)
			_, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			if code := outcome.Load(); code != dnsSilent {
				_, _ = conn.WriteTo(dnsAnswer(query, byte(code)), from)
			}
		}
	}()
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", conn.LocalAddr().String())
	}}
}

func dnsAnswer(query []byte, code byte) []byte {
	const headerSize, typeA = 12, 1
	end := headerSize
	for query[end] != 0 {
		end += int(query[end]) + 1
	}
	answer := query[:end+5] // the name's last byte, its type and its class
	answer[2], answer[3], answer[11] = 0x85, 0x80|code, 0
	if code != dnsFound || binary.BigEndian.Uint16(query[end+1:]) != typeA {
		return answer
	}
	answer[7] = 1
	return append(answer, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1)
}

func TestTCP(t *testing.T) {
	p := attempt{timeout: patient}
	listener := loopback.Listen(t)
	expect(t, p, "tcp:"+listener.Addr().String(), "")
	require.NoError(t, listener.Close())
	expect(t, p, "tcp:"+listener.Addr().String(), "ConnectionRefused")
	expect(t, p, "http://"+listener.Addr().String(), "ConnectionRefused")
	expect(t, attempt{}, "tcp:"+listener.Addr().String(), "ConnectionTimedOut")
}

func TestUnreachable(t *testing.T) {
	b := dialBlocker("db:1", &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.EHOSTUNREACH)})
	assert.Equal(t, "Unreachable", b.Reason)
	assert.Equal(t, "db:1 cannot be reached: no route to host", b.Message)
}

func TestDNS(t *testing.T) {
	t.Parallel()
	_, port, err := net.SplitHostPort(loopback.Mute(t))
	require.NoError(t, err)
	var outcome atomic.Int32
	p := attempt{resolver: serveDNS(t, &outcome)}
	for _, step := range []struct {
		code    int32
		timeout time.Duration
		reason  string
	}{
		{dnsNotFound, patient, "NameNotFound"},
		{dnsFailure, patient, "DNSFailed"},
		{dnsFound, patient, ""},
		{dnsSilent, hasty, "DNSTimedOut"},
	} {
		outcome.Store(step.code)
		p.timeout = step.timeout
		expect(t, p, "dns:db.test.", step.reason)
		expect(t, p, "tcp:db.test.:"+port, step.reason)
	}
}

func TestOtherKindsNeverPass(t *testing.T) {
	for _, r := range []requires.Requirement{{Kind: requires.CRD, Name: "a"}, {Kind: requires.Redis, Address: "redis://127.0.0.1"}} {
		item, _ := Check(t.Context(), r, nil)
		assert.Equal(t, verdict.Waiting, item.State)
	}
}
