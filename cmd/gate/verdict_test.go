package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	waiting = "waiting\nok       rbac:editor\nwaiting  crd:a: no CRD has this name [NotFound]\n         Install it.\nwaiting  service:db: no endpoint [NoEndpoints]"
	failed  = "failed\nok       rbac:editor\nfailed   job:migrate: gave up [JobFailed]"
	ready   = "ready\nok       rbac:editor\nok       crd:a"
)

func TestVersion(t *testing.T) {
	p := newPod(t, "").start("--version")
	p.exitsWith(0)
	assert.Equal(t, "readygate gate 1.2.3\n", p.log())
}

func TestAlreadyReady(t *testing.T) {
	newPod(t, ready).start("--timeout=1ns").exitsWith(0)
}

func TestLogsBlockersWhenTheyChange(t *testing.T) {
	p := newPod(t, "").start()
	p.heldWith("waiting for this pod's ready.io/requires")
	p.setVerdict(waiting)
	p.heldWith(strings.TrimPrefix(waiting, "waiting"))
	p.setVerdict("waiting\nok       crd:a")
	p.heldWith("Everything holds")
	p.setVerdict(ready)
	p.exitsWith(0)
	assert.Empty(t, p.terminationMessage(), "the controller takes a message to mean a time-out")
}

func TestARepeatIsNotLogged(t *testing.T) {
	p := newPod(t, waiting).start("--timeout=2s", "--keep-waiting")
	p.heldWith("Waiting:")
	p.setVerdict(waiting + "\n# repeat 1")
	p.heldWith("Timed out") // the gate reads the file once more before it says so
	assert.Equal(t, 1, strings.Count(p.log(), "Waiting:"))
}

func TestSaysWhenNoVerdictComes(t *testing.T) {
	p := newPod(t, "").start()
	p.heldWith("kubectl ready doctor")
	assert.Contains(t, p.log(), "ready.io/verdict=ready --overwrite")
	p.setVerdict("Ready\r\n")
	p.exitsWith(0)
}

func TestPollsWhereItCannotWatch(t *testing.T) {
	p := newPod(t, ready)
	filled := p.volume
	p.volume = filepath.Join(p.dir, "later")
	p.start().heldWith("Polling for the verdict")
	require.NoError(t, os.Symlink(filled, p.volume))
	p.exitsWith(0)
	assert.Equal(t, 1, strings.Count(p.log(), "Cannot read the verdict"))
}

func TestEndings(t *testing.T) {
	for name, c := range map[string]struct {
		verdict, args string
		code          int
		message       string
	}{
		"time-out":                {waiting, "--timeout=50ms", 124, "Timed out after 50ms.\nwaiting  crd:a: no CRD has this name [NotFound]\n         Install it.\nwaiting  service:db"},
		"time-out, no verdict":    {"", "--timeout=50ms", 124, "kubectl ready doctor"},
		"time-out, stabilising":   {"waiting\nok       crd:a", "--timeout=50ms", 124, "[Stabilising]"},
		"unknown state":           {"readyish", "--timeout=50ms", 124, "Timed out"},
		"start on time-out":       {waiting, "--timeout=50ms --on-timeout=start --keep-waiting", 0, "crd:a"},
		"failed":                  {failed, "", 1, "failed   job:migrate: gave up [JobFailed]"},
		"failed is no time-out":   {failed, "--timeout=1h --on-timeout=start", 1, "job:migrate"},
		"control characters":      {"failed\nfailed   job:a: \x1b[2J", "", 1, `job:a: \x1b[2J`},
		"more than the kubelet's": {"failed" + strings.Repeat("\nfailed   job:a: "+strings.Repeat("x", 900), 63) + "\nfailed   job:last", "", 1, "job:last"},
		"unknown argument":        {ready, "--new", 2, "argument --new"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPod(t, c.verdict).start(strings.Fields(c.args)...)
			p.exitsWith(c.code)
			assert.Contains(t, p.terminationMessage(), c.message)
			assert.Contains(t, p.log(), c.message)
			assert.LessOrEqual(t, len(p.terminationMessage()), 4096)
		})
	}
}

func TestAReleaseOverridesBadArguments(t *testing.T) {
	newPod(t, "ready").start("--new").exitsWith(0)
}

func TestKeepWaiting(t *testing.T) {
	p := newPod(t, waiting).start("--timeout=50ms", "--keep-waiting")
	p.heldWith("Timed out after 50ms. Still waiting")
	p.setVerdict(failed)
	p.heldWith("job:migrate")
	p.setVerdict(ready)
	p.exitsWith(0)
	assert.Empty(t, p.terminationMessage())
}

func TestASignalIsNeverAPass(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGINT: 130} {
		t.Run(signal.String(), func(t *testing.T) {
			p := newPod(t, waiting).start("--keep-waiting", "--timeout=1h", "--on-timeout=start")
			p.heldWith("crd:a")
			require.NoError(t, p.process.Process.Signal(signal))
			p.exitsWith(code) // -1 if it had no handler, which PID 1 needs
			assert.Contains(t, p.terminationMessage(), "crd:a")
		})
	}
}
