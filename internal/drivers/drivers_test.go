//go:build linux

package drivers_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

// eachKind runs a test for the kinds that have a driver, but for those that differ only in TLS or DNS.
func eachKind(t *testing.T, test func(t *testing.T, kind requires.Kind)) {
	for _, kind := range []requires.Kind{requires.Postgres, requires.MySQL, requires.Redis, requires.MongoDB, requires.AMQP, requires.Kafka, requires.GRPC} {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func sends(t *testing.T, greeting string) string {
	return loopback.TCP(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, greeting)
		_, _ = io.Copy(io.Discard, conn)
	})
}

func TestPortsThatAreNotTheServer(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, kind requires.Kind) {
		at := func(address string) string { return string(kind) + ":" + stored(t, string(kind), "app", address) }
		hangsUp := loopback.TCP(t, func(conn net.Conn) {
			_ = conn.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, conn)
		})
		expect(t, map[string]string{
			at(loopback.Closed(t)):                           "ConnectionRefused",
			at(hangsUp):                                      "ConnectionClosed",
			at(sends(t, "SSH-2.0-OpenSSH_9.2\r\n")):          "WrongProtocol",
			at(sends(t, "HTTP/1.1 400 Bad Request\r\n\r\n")): "WrongProtocol",
		})
	})
}

func TestAServerThatHangsCostsOneAttempt(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, kind requires.Kind) {
		t.Parallel()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		// The test does not end until the server has seen its connections close.
		assert.Equal(t, "ResponseTimedOut", attempt(ctx, t, string(kind)+"://"+loopback.Mute(t)).Reason)
	})
}

// Not parallel, since it counts the whole process's allocations.
func TestAServerThatFloodsCostsBoundedMemory(t *testing.T) {
	// Each starts a message that is as long as the protocol's greeting can be.
	greetings := map[requires.Kind]string{
		requires.Postgres: "E\x00\xff\xff\xff", requires.MySQL: "\xff\xff\x00\x00\x0a", requires.Redis: "+PONG", requires.MongoDB: "\xff\xff\x00\x00\x00",
		requires.AMQP: "\x01\x00\x00\x00\x00", requires.Kafka: "\x00\x00\xff\xff\x00", requires.GRPC: "\x00\x00\x00\x04\x00",
	}
	filler := bytes.Repeat([]byte{'x'}, 64<<10)
	eachKind(t, func(t *testing.T, kind requires.Kind) {
		address := loopback.TCP(t, func(conn net.Conn) {
			for _, err := io.WriteString(conn, greetings[kind]); err == nil; {
				_, err = conn.Write(filler)
			}
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		item := attempt(t.Context(), t, string(kind)+"://"+address)
		runtime.ReadMemStats(&after)
		assert.NotEqual(t, ready, item.Reason)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(10<<20), item.Message)
	})
}
