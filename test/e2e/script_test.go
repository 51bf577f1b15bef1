package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/fixture"
)

// This test is not parallel: it needs the cluster to itself.
func TestScriptsWaitWithNothingInstalled(t *testing.T) {
	require.NoError(t, env.Uninstall(t.Context()))
	installed, err := env.Installed(t.Context())
	require.NoError(t, err)
	require.False(t, installed, "this test needs a cluster that does not have readygate yet")

	for i, way := range []string{"account", "permission"} {
		t.Run("for a late binding, by "+way, func(t *testing.T) { testScript(t, fixture.LateBinding, i) })
	}
	for i, way := range []string{"hook", "configuration"} {
		t.Run("for a webhook that does not listen, by "+way, func(t *testing.T) { testScript(t, fixture.DeafWebhook, i) })
		t.Run("for the route to a webhook, by "+way, func(t *testing.T) { testScript(t, fixture.LateWebhookRoute, i) })
	}
	t.Run("doctor finds nothing working", func(t *testing.T) {
		out, err := env.Run(t.Context(), "kubectl", "ready", "doctor")
		assert.Equal(t, 1, exitCode(t, err), out)
		assert.Contains(t, out, "problem")
	})
}

// testScript does with kubectl what the race's pod would do, before and after `kubectl ready wait`.
func testScript(t *testing.T, setUp func(context.Context, *fixture.Namespace) (*fixture.Race, error), way int) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*fixture.Patience)
	defer cancel()
	namespace := env.Test(t).Namespace
	race, err := setUp(ctx, namespace)
	require.NoError(t, err)
	act := func() (string, error) {
		cmd := env.Command(ctx, "kubectl", "create", "--validate=false", "--namespace", namespace.Name, "--filename=-")
		if race.Account != "" {
			cmd.Args = append(cmd.Args, fmt.Sprintf("--as=system:serviceaccount:%s:%s", namespace.Name, race.Account))
		}
		cmd.Stdin = strings.NewReader(race.Args[2])
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	out, err := act()
	require.Error(t, err)
	require.Contains(t, out, race.Fault)

	args := append([]string{"ready", "wait", "--namespace", namespace.Name}, strings.Fields(race.Requirements[way])...)
	out, err = env.Run(ctx, "kubectl", append(args, "--timeout=0")...)
	require.Equal(t, 124, exitCode(t, err), out)

	wait := env.Command(ctx, "kubectl", args...)
	pipe, err := wait.StdoutPipe()
	require.NoError(t, err)
	wait.Stderr = wait.Stdout
	require.NoError(t, wait.Start())
	var seen strings.Builder
	lines := bufio.NewScanner(io.TeeReader(pipe, &seen))
	for _, stage := range race.Stages {
		for !strings.Contains(lines.Text(), stage.Reasons[way]) {
			require.True(t, lines.Scan(), "the wait ended without saying %s:\n%s", stage.Reasons[way], &seen)
		}
		require.NoError(t, stage.Mend(ctx))
	}
	_, err = io.Copy(&seen, pipe)
	require.NoError(t, err)
	require.NoError(t, wait.Wait(), seen.String())

	out, err = act()
	assert.NoError(t, err, out)
}
