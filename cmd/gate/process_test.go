package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/gateargs"
)

const (
	longEnough = 60 * time.Second
	tick       = 5 * time.Millisecond
	password   = `hunter2@:/$" größe`
)

var (
	// shipped is built as the image's program is. Tests of size and memory use it.
	shipped string
	// binary is what the other tests run. It has the race detector whenever they do.
	binary string
)

func TestMain(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "gate")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	shipped = filepath.Join(dir, "gate")
	binary = shipped
	err = build(shipped, "CGO_ENABLED=0")
	if err == nil && raceDetector {
		binary = filepath.Join(dir, "gate-race")
		err = build(binary, "CGO_ENABLED=1", "-race")
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return m.Run()
}

func build(program, cgo string, flags ...string) error {
	args := []string{"build", "-o", program, "-ldflags", "-s -w -X ready.io/readygate/internal/version.Version=1.2.3"}
	cmd := exec.CommandContext(context.Background(), "go", append(args, flags...)...)
	cmd.Env = append(os.Environ(), cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building the gate: %w\n%s", err, output)
	}
	return nil
}

// pod stands in for the kubelet around one gate process.
type pod struct {
	t       *testing.T
	dir     string
	volume  string
	shared  string
	program string
	env     []string
	process *exec.Cmd
	exited  chan struct{}
}

func newPod(t *testing.T, verdict string) *pod {
	t.Parallel()
	return newContainer(t, verdict)
}

func newContainer(t *testing.T, verdict string) *pod {
	p := &pod{t: t, program: binary, shared: t.TempDir(), dir: t.TempDir(), volume: t.TempDir(), exited: make(chan struct{})}
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "termination"), nil, 0o600))
	p.setVerdict(verdict)
	require.NoError(t, os.Symlink(filepath.Join("..data", gateargs.VerdictFile), filepath.Join(p.volume, gateargs.VerdictFile)))
	return p
}

// setVerdict updates the volume as the kubelet does: a new folder, then a rename of the link to it.
func (p *pod) setVerdict(text string) {
	data, err := os.MkdirTemp(p.volume, "..version")
	require.NoError(p.t, err)
	require.NoError(p.t, os.WriteFile(filepath.Join(data, gateargs.VerdictFile), []byte(text), 0o600))
	require.NoError(p.t, os.Symlink(filepath.Base(data), filepath.Join(p.volume, "..data_tmp")))
	require.NoError(p.t, os.Rename(filepath.Join(p.volume, "..data_tmp"), filepath.Join(p.volume, "..data")))
}

func (p *pod) start(args ...string) *pod {
	log, err := os.Create(filepath.Join(p.dir, "log"))
	require.NoError(p.t, err)
	p.process = exec.CommandContext(p.t.Context(), p.program, args...)
	p.process.Env = []string{"READYGATE_DIR=" + p.volume, "READYGATE_SHARED_DIR=" + p.shared, "PATH=/usr/bin:/bin", "PASSWORD=" + password, "READYGATE_TERMINATION_LOG=" + filepath.Join(p.dir, "termination")}
	// The race detector needs cgo, which must not bring in another resolver than the shipped program's.
	p.process.Env = append(p.process.Env, "GODEBUG=netdns=go", fmt.Sprintf("GORACE=atexit_sleep_ms=0 log_path=%q", filepath.Join(p.dir, "race")))
	p.process.Env = append(p.process.Env, p.env...)
	p.process.Stdout, p.process.Stderr = log, log
	require.NoError(p.t, p.process.Start())
	require.NoError(p.t, log.Close())
	go func() {
		_ = p.process.Wait()
		close(p.exited)
	}()
	p.t.Cleanup(func() {
		<-p.exited
		p.assertNoRace()
	})
	return p
}

// assertNoRace looks for the detector's reports, since a gate that is killed has no exit code to tell of them.
func (p *pod) assertNoRace() {
	reports, err := fs.Glob(os.DirFS(p.dir), "race.*")
	require.NoError(p.t, err)
	for _, report := range reports {
		p.t.Errorf("the gate has a data race:\n%s", p.read(report))
	}
}

func (p *pod) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	assert.NoError(p.t, err)
	return string(data)
}

func (p *pod) log() string                { return p.read("log") }
func (p *pod) terminationMessage() string { return p.read("termination") }

// heldWith waits for text in the log, and checks that the gate has not exited.
func (p *pod) heldWith(text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) { assert.Contains(t, p.log(), text) }, longEnough, tick)
	select {
	case <-p.exited:
		require.FailNow(p.t, "the gate has exited", p.log())
	default:
	}
}

func (p *pod) exitsWith(code int) {
	p.t.Helper()
	select {
	case <-p.exited:
		require.Equal(p.t, code, p.process.ProcessState.ExitCode(), p.log())
	case <-time.After(longEnough):
		require.FailNow(p.t, "the gate is still running", p.log())
	}
}

func TestOnlyTheStandardLibraryAndADNSClient(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(output), "pkg/requires")
	for _, path := range strings.Fields(string(output)) {
		assert.Regexp(t, `^(ready\.io/readygate/|github\.com/miekg/dns$|github\.com/fsnotify/fsnotify(/internal)?$|golang\.org/x/(net|sys)/)`, path)
	}
}

func TestFitsInSevenAndAHalfMegabytes(t *testing.T) {
	info, err := os.Stat(shipped)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(7_500_000))
}
