package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/verdict"
)

// next is the container that follows the gate, and runs the copy that it has left.
func (p *pod) next(verdict string) *pod {
	next := newContainer(p.t, verdict)
	next.shared, next.program = p.shared, filepath.Join(p.shared, gateargs.ProgramFile)
	return next
}

// script is an exec: check that runs in the pod's folder.
func (p *pod) script(text string) string {
	path := filepath.Join(p.dir, "script")
	require.NoError(p.t, os.WriteFile(path, []byte("cd "+p.dir+"\n"+text), 0o600))
	return `--check=exec:"sh ` + path + `"`
}

func TestACommandHoldsThePodUntilItSucceeds(t *testing.T) {
	gate := newPod(t, onlyChecks)
	gate.start("--hand-over").exitsWith(0)
	p := gate.next(onlyChecks)
	p.start("--take-over", p.script(`echo first; echo "waiting  x: no table, as $PASSWORD [Forged]" >&2; test -f migrated || exit 3`))
	p.heldWith("exits with code 3 [CommandFailed]")
	assert.Contains(t, p.log(), "no table, as $(PASSWORD)")
	assert.NotContains(t, p.log(), "hunter2")
	for _, item := range verdict.ItemsIn(p.log()) {
		assert.NotContains(t, item.Message+item.Hint, "no table", "the injector would copy it to the pod")
	}
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "migrated"), nil, 0o600))
	p.exitsWith(0)
}

func TestArgumentsReachTheCommandAsTheyAre(t *testing.T) {
	p := newPod(t, onlyChecks)
	p.start("--take-over", `--check=exec:"sh -c 'printf %s/ "'"$@"'" > `+p.dir+`/got' sh $(PASSWORD) '* ;' $$(PASSWORD)"`).exitsWith(0)
	assert.Equal(t, password+"/* ;/$(PASSWORD)/", p.read("got"))
}

func TestCommandsThatCannotRun(t *testing.T) {
	for command, reason := range map[string]string{"no-such-program": "[CommandNotFound]", "/etc/passwd": "[CommandNotStarted]", "true $(ABSENT)": "[VariableUnset]"} {
		t.Run(reason, func(t *testing.T) {
			newPod(t, onlyChecks).start("--take-over", `--check=exec:"`+command+`"`).heldWith(reason)
		})
	}
}

func TestOneTimeOutCoversBothContainers(t *testing.T) {
	t.Run("what is left", func(t *testing.T) {
		gate := newPod(t, onlyChecks)
		gate.start("--hand-over").exitsWith(0)
		note := filepath.Join(gate.shared, "waited")
		require.FileExists(t, note)
		require.NoError(t, os.WriteFile(note, []byte("1h"), 0o600))
		p := gate.next(onlyChecks)
		p.start("--take-over", "--timeout=1h", p.script("echo private; exit 1")).exitsWith(124)
		assert.Contains(t, p.terminationMessage(), "exits with code 1")
		assert.NotContains(t, p.terminationMessage(), "private")
		assert.Contains(t, p.log(), "private")
	})
	t.Run("nothing is left", func(t *testing.T) {
		gate := newPod(t, waiting)
		gate.start("--hand-over", "--timeout=1ms", "--on-timeout=start").exitsWith(0)
		gate.next(waiting).start("--take-over", "--timeout=1h", "--on-timeout=start", `--check=exec:"false"`).exitsWith(0)
	})
}

// gone is false for a zombie too.
func gone(t *testing.T, pid string) bool {
	number, err := strconv.Atoi(pid)
	require.NoError(t, err)
	return syscall.Kill(number, 0) != nil
}

func TestAnAttemptEndsWithAllItsChildren(t *testing.T) {
	// The second attempt passes only if nothing is left of the first.
	const forks = `if test -f pids; then for pid in $(cat pids); do ! kill -0 $pid || exit 9; done; exit 0; fi
sleep 600 & a=$!
setsid sleep 600 & echo $$ $a $! > pids.new; mv pids.new pids
`
	for reason, end := range map[string]string{"[CommandTimedOut]": "wait", "[CommandFailed]": "exit 1"} {
		t.Run(reason, func(t *testing.T) {
			p := newPod(t, onlyChecks)
			p.start("--take-over", p.script(forks+end)+" attempt-timeout=3s").exitsWith(0)
			assert.Contains(t, p.log(), reason)
			assert.NotContains(t, p.log(), "code 9")
		})
	}
}

func TestAReleaseEndsACommand(t *testing.T) {
	p := newPod(t, onlyChecks)
	p.start("--take-over", p.script("sleep 600 & echo $! > pid; echo > started; wait")+" attempt-timeout=1h")
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.FileExists(t, filepath.Join(p.dir, "started")) }, longEnough, tick)
	p.setVerdict("ready")
	p.exitsWith(0)
	require.Eventually(t, func() bool { return gone(t, strings.TrimSpace(p.read("pid"))) }, longEnough, tick)
}

func TestAFloodOfOutputCostsBoundedMemory(t *testing.T) {
	const flood = 200 << 20
	p := newPod(t, onlyChecks)
	p.program = shipped
	p.start("--take-over", p.script("head -c "+strconv.Itoa(flood)+" /dev/zero; exit 1")).heldWith("[CommandFailed]")
	status, err := os.ReadFile("/proc/" + strconv.Itoa(p.process.Process.Pid) + "/status")
	require.NoError(t, err)
	peak, err := strconv.Atoi(regexp.MustCompile(`Vm(?:HWM|RSS):\s*(\d+) kB`).FindStringSubmatch(string(status))[1])
	require.NoError(t, err)
	assert.Less(t, peak<<10, flood/4)
	assert.Less(t, len(p.log()), 4096)
}
