// Package e2e tests readygate on a real kubelet. All tests share one cluster, each in a namespace of its own.
package e2e

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/fixture"
)

var env *fixture.Env

func TestMain(m *testing.M) { os.Exit(fixture.Main(m, &env, 12)) }

// withReadygate begins a parallel test on a cluster that has readygate. Parallel tests resume only
// after the others have ended, so those can still have a cluster without it.
func withReadygate(t *testing.T) *fixture.Test {
	t.Helper()
	t.Parallel()
	require.NoError(t, env.Install(t.Context(), "--set=allowAppAccess=true"))
	return env.Test(t)
}

func inBothModes(t *testing.T, test func(t *testing.T, x *fixture.Test, mode string)) {
	t.Parallel()
	for _, mode := range fixture.Modes {
		t.Run(mode, func(t *testing.T) { test(t, withReadygate(t), mode) })
	}
}

func exitCode(t *testing.T, err error) int {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	require.NoError(t, err)
	return 0
}
