package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/loopback"
)

// newPlainContainer has a verdict that would release an injected gate, which `gate wait` must not heed.
func newPlainContainer(t *testing.T) *pod { return newPod(t, "ready") }

func TestPlainWaitHoldsUntilAPortOpens(t *testing.T) {
	address := loopback.Closed(t)
	p := newPlainContainer(t).start("wait", "tcp:"+address, "--stable-for", "100ms")
	p.heldWith("[ConnectionRefused]")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer listener.Close()

	p.exitsWith(0)
	assert.Contains(t, p.log(), "it must stay so for 100ms")
	assert.NotRegexp(t, `(?i)verdict|injector|ready\.io`, p.log())
}

func TestPlainWaitSendsAnExpandedValueAndDoesNotShowIt(t *testing.T) {
	var open atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, sent, _ := r.BasicAuth(); sent != password || !open.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	p := newPlainContainer(t).start("wait", "http://app:"+password+"@"+host, "http://app:$(PASSWORD)@"+host+"/own")
	p.heldWith("503")
	open.Store(true)
	p.exitsWith(0)
	assert.NotContains(t, p.log(), "hunter2")
}

func TestPlainWaitSaysWhyItEnds(t *testing.T) {
	closed := "tcp:" + loopback.Closed(t)
	for name, test := range map[string]struct {
		args []string
		code int
		want string
	}{
		"time-out":         {[]string{"--timeout=1s", closed}, 124, "Timed out after 1s.\nwaiting  " + closed},
		"one check":        {[]string{closed, "--timeout=0"}, 124, "Checked once.\nwaiting  " + closed},
		"unset variable":   {[]string{closed, "tcp:$(DB)"}, 1, "$(DB) is not set"},
		"no requirement":   {nil, 2, "write KIND:TARGET"},
		"misspelt kind":    {[]string{"tpc:db:5432"}, 2, `did you mean "tcp:`},
		"unknown flag":     {[]string{closed, "--timout=1"}, 2, "the flags are --timeout and --stable-for"},
		"flag alone":       {[]string{closed, "--timeout"}, 2, "write --timeout=90s"},
		"never stable":     {[]string{closed, "--stable-for=1h"}, 2, "raise the time-out"},
		"cluster's kind":   {[]string{"postgres://db", "job:migrate"}, 2, "use the image kubectl-ready"},
		"driver's kind":    {[]string{closed, "postgres://db"}, 2, "use the image gate-protocols"},
		"expanded, broken": {[]string{closed, password}, 2, "the value of $(PASSWORD)"},
		"expanded, valid":  {[]string{"--timeout=0", "http://" + closed[len("tcp:"):], "contains=" + password}, 124, "$(PASSWORD)"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlainContainer(t).start(append([]string{"wait"}, test.args...)...)
			p.exitsWith(test.code)
			assert.Contains(t, p.terminationMessage(), test.want)
			assert.Contains(t, p.log(), test.want)
			assert.NotContains(t, p.log()+p.terminationMessage(), "hunter2")
		})
	}
}

func TestPlainWaitStopsInTheMiddleOfAnAttempt(t *testing.T) {
	asked := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer server.Close()
	p := newPlainContainer(t).start("wait", server.URL)
	<-asked

	require.NoError(t, p.process.Process.Signal(syscall.SIGTERM))

	p.exitsWith(143)
	assert.Contains(t, p.terminationMessage(), server.URL+": no answer yet")
}

func TestARequirementWithoutWaitNamesTheFix(t *testing.T) {
	p := newPod(t, "").start("postgres://app:" + password + "@db")
	p.exitsWith(2)
	assert.Contains(t, p.terminationMessage(), `the first argument must be "wait"`)
	assert.NotContains(t, p.log(), "hunter2")
}
