//go:build linux

package drivers_test

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/servers"
)

const (
	// Every secret of these tests holds marker, which no escaping changes.
	marker   = "hunter2"
	password = marker + `@:/$" größe%41#?`
	ready    = ""

	roundsPerMinute = 240
	pollPause       = 50 * time.Millisecond
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"PASSWORD": password, "WRONG": password + "!"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	nameServer, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go func() { _ = dns.ActivateAndServe(nil, nameServer, dns.HandlerFunc(answerDNS)) }()
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp", nameServer.LocalAddr().String())
	}}
	// The tests mostly wait for servers, so cores are no measure.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var storedURLs atomic.Int32

// stored puts a URL with the password into a variable, as an app has it, and returns the reference.
func stored(t *testing.T, scheme, user, rest string) string {
	name := fmt.Sprint("URL_", storedURLs.Add(1))
	require.NoError(t, os.Setenv(name, scheme+"://"+url.UserPassword(user, password).String()+"@"+rest))
	return "$(" + name + ")"
}

// newChecker sees the given variables, and of the process's only those that the requirement names.
func newChecker(t require.TestingT, text string, variables map[string]string, now func() time.Time) *netcheck.Checker {
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	require.Len(t, parsed, 1)
	lookUp := func(name string) (string, bool) {
		value, set := variables[name]
		if !set && strings.Contains(text, "$("+name+")") {
			return os.LookupEnv(name)
		}
		return value, set
	}
	return netcheck.NewChecker(parsed[0], netcheck.Env{LookUp: lookUp, Now: now}, drivers.All{})
}

// waiter is a checker whose clock moves a quarter of a second with each round, as the gate's first rounds do.
func waiter(t *testing.T, text string, variables map[string]string) (check func() (reason string), end func()) {
	var now atomic.Int64
	checker := newChecker(t, text, variables, func() time.Time { return time.UnixMilli(now.Load()) })
	t.Cleanup(checker.Close)
	return func() string {
		item, _ := checker.Check(t.Context())
		now.Add(time.Minute.Milliseconds() / roundsPerMinute)
		return item.Reason
	}, checker.Close
}

func attempt(ctx context.Context, t require.TestingT, text string) verdict.Item {
	return attemptWith(ctx, t, text, nil)
}

func attemptWith(ctx context.Context, t require.TestingT, text string, variables map[string]string) verdict.Item {
	checker := newChecker(t, text, variables, nil)
	defer checker.Close()
	item, _ := checker.Check(ctx)
	assert.NotContains(t, fmt.Sprint(item), marker)
	if strings.Contains(text, ":$(URL") {
		assert.NotContains(t, fmt.Sprint(item), "127.0.0.1", "the host is part of a value")
	}
	assert.Equal(t, item.Reason == ready, item.State == verdict.Ready)
	assert.Equal(t, item.Reason == ready, item.Hint == "", "%+v", item)
	return item
}

// expect makes one attempt for each requirement, which must end with its reason.
func expect(t *testing.T, reasons map[string]string) {
	t.Helper()
	for text, reason := range reasons {
		item := attempt(t.Context(), t, text)
		assert.Equal(t, reason, item.Reason, "%s: %s", text, item.Message)
	}
}

// await waits for a server to reach a state.
func await(t *testing.T, text, reason string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		item := attempt(t.Context(), c, text)
		assert.Equal(c, reason, item.Reason, "%s: %s", text, item.Message)
	}, servers.Patience, pollPause)
}

// identity is a certificate for localhost from a private CA, as files.
type identity struct {
	ca, cert, key string
	certificate   tls.Certificate
}

func newIdentity(t *testing.T, write func(name, content string) string) identity {
	ca := pki.CA(t, -time.Hour, time.Hour)
	leaf := pki.Leaf(t, ca, "localhost", -time.Hour, time.Hour)
	return identity{write("ca.crt", string(pki.PEM(ca.Leaf))), write("tls.crt", string(pki.PEM(leaf.Leaf))), write("tls.key", string(pki.KeyPEM(t, leaf))), *leaf}
}

func inTempDir(t *testing.T) func(name, content string) string {
	dir := t.TempDir()
	return func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
}
