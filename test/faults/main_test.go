//go:build faults && linux

// Package faults breaks readygate, and the cluster under it, while pods are being created and are waiting.
// The tests share one built-in cluster and one release, so they run one at a time.
package faults

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

const (
	injectorSelector = fixture.InjectorSelector
	inRelease        = "--namespace=" + fixture.ReleaseNamespace
)

var env *fixture.Env

func TestMain(m *testing.M) {
	if fixture.FromEnvironment().Context != "" {
		fmt.Fprintln(os.Stderr, "the fault tests break their cluster, so they run only on one of their own; unset CONTEXT")
		os.Exit(2)
	}
	os.Exit(fixture.Main(m, &env, 4))
}

// withChart gives the test the chart with its defaults, at rest.
func withChart(t *testing.T) {
	t.Helper()
	require.NoError(t, env.Install(t.Context()))
	awaitReplicas(t, 2)
}

// withOwnInstall gives the test a cluster without readygate, and removes the release that it installs.
func withOwnInstall(t *testing.T) {
	t.Helper()
	remove := func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			t.Log(env.InjectorLogs(ctx))
		}
		_, err := env.Helm(ctx, "uninstall", "--ignore-not-found")
		assert.NoError(t, err)
		_, err = env.Run(ctx, "kubectl", "delete", "secret,lease,job,pod", inRelease, "--selector=app.kubernetes.io/name=readygate", "--now")
		assert.NoError(t, err)
		_, err = env.Run(ctx, "kubectl", "delete", "crd", "--selector=app.kubernetes.io/name=readygate")
		assert.NoError(t, err)
	}
	remove()
	t.Cleanup(remove)
}

func helm(t *testing.T, command string, args ...string) {
	t.Helper()
	_, err := env.Helm(t.Context(), command, args...)
	require.NoError(t, err)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := env.Run(t.Context(), "kubectl", args...)
	require.NoError(t, err)
	return out
}

// shell runs a line as a user would paste it, in the checkout's root.
func shell(t *testing.T, line string) {
	t.Helper()
	require.NoError(t, tryShell(t.Context(), line))
}

func tryShell(ctx context.Context, line string) error {
	// The line has a process group of its own, which ends with the test: a helm that has lost its cluster waits for minutes.
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", `trap 'kill -KILL -$$' TERM; eval "$1" & wait $!`, "bash", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Dir, cmd.Env = tools.Root(), env.Command(ctx, "kubectl").Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return nil
}

func await(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, fixture.Await(t.Context(), what, check))
}

func awaitReplicas(t *testing.T, n int) []corev1.Pod {
	t.Helper()
	replicas, err := env.AwaitReplicas(t.Context(), n)
	require.NoError(t, err)
	return replicas
}

func leaseHolder(ctx context.Context) (string, error) { return env.LeaseHolder(ctx) }

// holdInBothModes creates a pod named after each mode, and waits until both are held with the texts.
func holdInBothModes(x *fixture.Test, requirements string, texts ...string) *corev1.Pod {
	for _, mode := range fixture.Modes {
		x.Create(env.Pod(mode, fixture.Requires(requirements, mode)))
	}
	return heldInBothModes(x, texts...)
}

func heldInBothModes(x *fixture.Test, texts ...string) (pod *corev1.Pod) {
	for _, mode := range fixture.Modes {
		pod = x.AwaitPod(mode, fixture.Held(texts...))
	}
	return pod
}

func succeedInBothModes(x *fixture.Test) {
	for _, mode := range fixture.Modes {
		x.AwaitPod(mode, fixture.SucceededFirstTime)
	}
}
