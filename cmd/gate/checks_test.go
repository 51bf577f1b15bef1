package main

import (
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/test/loopback"
)

const (
	leftToTheGate     = "\nwaiting  http://web: left to the gate [InPodCheck]"
	readyButForChecks = ready + leftToTheGate
	onlyChecks        = "ready" + leftToTheGate
)

func awaitRequests(t *testing.T, requests *atomic.Int32, n int32) {
	require.Eventually(t, func() bool { return requests.Load() >= n }, longEnough, tick)
}

func TestChecksFollowTheVerdict(t *testing.T) {
	p := newPod(t, waiting)
	var up atomic.Bool
	url, requests := loopback.Site(t, func(int32) bool { return up.Load() })
	p.start("--check=" + strings.Replace(url, "//", "//u:hunter2@", 1)).heldWith("crd:a")
	assert.Zero(t, requests.Load())

	p.setVerdict(readyButForChecks)
	awaitRequests(t, requests, 3)
	p.heldWith("answers 503")
	up.Store(true)
	p.exitsWith(0)
	assert.Equal(t, 1, strings.Count(p.log(), "answers 503"))
	assert.NotContains(t, p.log(), "hunter2")
	assert.NotContains(t, p.log(), "left to the gate")
}

func TestACheckThatHoldsRestsUntilAllCanHoldInOneRound(t *testing.T) {
	p := newPod(t, onlyChecks)
	var firstIsUp, secondIsUp atomic.Bool
	firstIsUp.Store(true)
	first, firstRequests := loopback.Site(t, func(int32) bool { return firstIsUp.Load() })
	second, secondRequests := loopback.Site(t, func(int32) bool { return secondIsUp.Load() })
	p.start("--check="+first, "--check="+second)
	awaitRequests(t, secondRequests, 4)
	assert.EqualValues(t, 1, firstRequests.Load())

	firstIsUp.Store(false)
	secondIsUp.Store(true)
	p.heldWith("waiting  " + first)
	firstIsUp.Store(true)
	p.exitsWith(0)
}

func TestChecksAloneNeedNoVerdict(t *testing.T) {
	p := newPod(t, "")
	var up atomic.Bool
	url, _ := loopback.Site(t, func(int32) bool { return up.Load() })
	p.start("--no-verdict", "--check="+url).heldWith("answers 503")
	p.setVerdict(waiting) // someone has added to the annotation
	p.heldWith("waiting  crd:a")
	up.Store(true)
	p.setVerdict("waiting" + leftToTheGate) // and taken that back
	p.exitsWith(0)
	assert.Empty(t, p.terminationMessage())
}

func TestAWaitForChecksEnds(t *testing.T) {
	const startedBefore = "ready\nok       URL\n# waited 1h0m0s\n# started"
	for name, c := range map[string]struct {
		verdict, args string
		code          int
		headline      string
	}{
		"with no verdict":        {"", "--no-verdict --timeout=500ms", 124, "Timed out after 500ms."},
		"before the first start": {onlyChecks, "--timeout=500ms --restarted-timeout=1ms", 124, "Timed out after 500ms."},
		"after a reboot":         {startedBefore, "--timeout=1h --restarted-timeout=500ms --keep-waiting", 0, "Timed out after 500ms; starting the pod anyway, because it has started before."},
	} {
		t.Run(name, func(t *testing.T) {
			url, _ := loopback.Site(t, func(int32) bool { return false })
			p := newPod(t, strings.Replace(c.verdict, "URL", url, 1))
			p.start(append(strings.Fields(c.args), "--check="+url)...).exitsWith(c.code)
			assert.Contains(t, p.terminationMessage(), c.headline+"\nwaiting  "+url+": ")
			assert.NotContains(t, p.log(), "ok       "+url)
		})
	}
}

func TestAGateThatCannotReadItsValuesAnewRestarts(t *testing.T) {
	for code, up := range map[int]bool{75: false, 0: true} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			p := newPod(t, onlyChecks)
			p.env = []string{gateargs.RestartVariable + "=1ms"}
			url, _ := loopback.Site(t, func(int32) bool { return up })
			p.start("--check="+url, "--keep-waiting", "--stable-for=300ms").exitsWith(code)
		})
	}
}

func TestChecksRunConcurrently(t *testing.T) {
	p := newPod(t, readyButForChecks)
	meeting := make(chan struct{})
	meet := func(int32) bool {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-t.Context().Done():
		}
		return true
	}
	a, requests := loopback.Site(t, meet)
	b, _ := loopback.Site(t, meet)
	p.start("--check="+a, "--check="+b).exitsWith(0)
	assert.EqualValues(t, 1, requests.Load())
}

func TestABreakRestartsStableFor(t *testing.T) {
	p := newPod(t, onlyChecks)
	var recovered atomic.Pointer[time.Time]
	url, _ := loopback.Site(t, func(n int32) bool {
		if now := time.Now(); n == 3 {
			recovered.Store(&now)
		}
		return n != 2
	})
	p.start("--check="+url, "--stable-for=1s").exitsWith(0)
	require.NotNil(t, recovered.Load())
	assert.GreaterOrEqual(t, time.Since(*recovered.Load()), time.Second)
	assert.Equal(t, 2, strings.Count(p.log(), "it must stay so for 1s"))
}

func TestAReleaseSkipsChecks(t *testing.T) {
	p := newPod(t, "ready")
	url, requests := loopback.Site(t, func(int32) bool { return false })
	p.start("--check=" + url).exitsWith(0)
	assert.Zero(t, requests.Load())
}

func TestAHangingCheckDelaysNothing(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*pod)
		code int
	}{
		"release": {func(p *pod) { p.setVerdict("ready") }, 0},
		"failure": {func(p *pod) { p.setVerdict(failed) }, 1},
		"signal":  {func(p *pod) { require.NoError(p.t, p.process.Process.Signal(syscall.SIGTERM)) }, 143},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod(t, readyButForChecks)
			url, requests := loopback.Site(t, func(int32) bool { <-t.Context().Done(); return false })
			p.start("--check=" + url)
			awaitRequests(t, requests, 1)
			c.act(p)
			p.exitsWith(c.code)
			assert.NotContains(t, p.log(), "ResponseTimedOut")
		})
	}
}

func TestTimeOutNamesTheCheck(t *testing.T) {
	p := newPod(t, readyButForChecks)
	url, _ := loopback.Site(t, func(int32) bool { return false })
	p.start("--check="+url, "--timeout=500ms").exitsWith(124)
	assert.Contains(t, p.terminationMessage(), "waiting  "+url+": ")
	assert.NotContains(t, p.terminationMessage(), "rbac:editor")
}

func TestABreakInTheClusterIsHeardBeforeLateChecksPass(t *testing.T) {
	p := newPod(t, readyButForChecks)
	var up atomic.Bool
	url, _ := loopback.Site(t, func(int32) bool { return up.Load() })
	p.start("--check=" + url).heldWith("answers 503")
	up.Store(true)
	p.heldWith("it must stay so for 1.5s")
	p.setVerdict(waiting)
	p.heldWith("waiting  crd:a")
	p.setVerdict(readyButForChecks)
	p.exitsWith(0)
}

func TestASlowRoundIsConfirmed(t *testing.T) {
	p := newPod(t, readyButForChecks)
	quick, _ := loopback.Site(t, func(n int32) bool { return n == 1 })
	slow, _ := loopback.Site(t, func(n int32) bool {
		if n == 1 {
			time.Sleep(1100 * time.Millisecond)
		}
		return true
	})
	p.start("--check="+quick, "--check="+slow).heldWith("answers 503")
}

func TestStableForRunsBesideTheInjectors(t *testing.T) {
	p := newPod(t, strings.Replace(readyButForChecks, "ready", "waiting", 1))
	url, _ := loopback.Site(t, func(int32) bool { return true })
	p.start("--check="+url, "--stable-for=300ms").heldWith("waiting for the injector to confirm")
	p.setVerdict(readyButForChecks)
	p.exitsWith(0)
	assert.Equal(t, 1, strings.Count(p.log(), "it must stay so for"))
}

func TestTheTimeOutGoesOnFromBeforeScheduling(t *testing.T) {
	for code, up := range map[int]bool{124: false, 0: true} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			p := newPod(t, readyButForChecks+"\n# waited 2h0m0s")
			url, _ := loopback.Site(t, func(int32) bool { return up })
			p.start("--check="+url, "--timeout=1h").exitsWith(code)
		})
	}
}
