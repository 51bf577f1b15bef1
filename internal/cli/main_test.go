package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/apiserver"
)

const (
	// asCommand makes the test binary the command itself, so that tests see real exit codes and signals.
	asCommand = "READYGATE_TEST_AS_COMMAND"
	patience  = time.Minute
	tick      = 10 * time.Millisecond
)

var (
	server *apiserver.Server
	update = flag.Bool("update", false, "rewrite the golden files")
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(Main(os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
	}
	apiserver.Main(&server, m.Run)
}

// shell is one user's view: a kubeconfig and a namespace.
type shell struct {
	t          *testing.T
	namespace  string
	kubeconfig string
	stdin      string
	env        []string
}

func newShell(t *testing.T) shell {
	return shell{t: t, namespace: server.Namespace(t), kubeconfig: server.Kubeconfig(t, server.Config)}
}

// as is the same namespace for a user who has only the given rights in it.
func (s shell) as(rules ...rbacv1.PolicyRule) shell {
	group := rand.Text()
	server.Grant(s.t, group, s.namespace, rules...)
	s.kubeconfig = server.Kubeconfig(s.t, server.As("dev", group))
	return s
}

func (s shell) create(object client.Object) {
	s.t.Helper()
	require.NoError(s.t, server.Client.Create(s.t.Context(), object))
}

func (s shell) configMap(name string) *corev1.ConfigMap {
	return server.ConfigMap(s.t, s.namespace, name, nil)
}

func (s shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	s.t.Cleanup(cancel)
	self, err := os.Executable()
	require.NoError(s.t, err)
	cmd := exec.CommandContext(ctx, self, append([]string{"-n", s.namespace}, args...)...)
	cmd.Env = append([]string{asCommand + "=1", "KUBECONFIG=" + s.kubeconfig, "HOME=" + s.t.TempDir()}, s.env...)
	return cmd
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type process struct {
	shell
	cmd      *exec.Cmd
	out, err output
}

func (s shell) start(args ...string) *process {
	p := &process{shell: s, cmd: s.command(args...)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(s.stdin), &p.out, &p.err
	require.NoError(s.t, p.cmd.Start())
	return p
}

func (p *process) await(text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		assert.Contains(t, p.out.String()+p.err.String(), text)
	}, patience, tick)
}

type result struct {
	shell
	code     int
	out, err string
}

func (p *process) finish() result {
	_ = p.cmd.Wait() // the exit code tells
	return result{p.shell, p.cmd.ProcessState.ExitCode(), p.out.String(), p.err.String()}
}

func (s shell) run(args ...string) result { return s.start(args...).finish() }

func (r result) exits(code int) result {
	r.t.Helper()
	require.Equal(r.t, code, r.code, "stdout:\n%s\nstderr:\n%s", r.out, r.err)
	return r
}

var variable = []struct {
	pattern *regexp.Regexp
	fixed   string
}{
	{regexp.MustCompile(`after (\d+m)?[\d.]+m?s`), "after 0.0s"},
	{regexp.MustCompile(`"elapsedSeconds": [\d.]+`), `"elapsedSeconds": 0`},
	{regexp.MustCompile(`"since": "[^"]+"`), `"since": "2026-01-01T00:00:00Z"`},
	{regexp.MustCompile(`waiting for \d+s`), "waiting for 0s"},
	{regexp.MustCompile(`   (\ds |\d\ds) `), "   0s  "},
	{regexp.MustCompile(`127\.0\.0\.1:\d+`), "127.0.0.1:1"},
}

// golden compares the exit code and both streams with testdata/NAME.golden.
func (r result) golden(name string) {
	r.t.Helper()
	got := fmt.Sprintf("exit %d\n--- stdout\n%s--- stderr\n%s", r.code, r.out, r.err)
	got = strings.ReplaceAll(got, r.namespace, "test-00000")
	for _, v := range variable {
		got = v.pattern.ReplaceAllString(got, v.fixed)
	}
	golden(r.t, name, got)
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
