//go:build faults && linux

package faults

import (
	"context"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

var routeRounds = flag.Int("route-rounds", 1, "how many times each client runs each race to a Service's route")

// The races run one at a time: beside others, kube-proxy's turns and the clients' delays would hide them.
func TestEveryClientWinsTheRaceToARoute(t *testing.T) {
	withChart(t)
	type setUp func(context.Context, *fixture.Namespace) (*fixture.Race, error)
	run := func(name string, newRace setUp, client func(*testing.T, *fixture.Test, *fixture.Race)) {
		t.Run(name, func(t *testing.T) {
			for range *routeRounds {
				t.Run("round", func(t *testing.T) {
					x := env.Test(t)
					race, err := newRace(t.Context(), x.Namespace)
					require.NoError(t, err)
					client(t, x, race)
				})
			}
		})
	}
	run("webhook from the command line", fixture.LateWebhookRoute, func(t *testing.T, x *fixture.Test, race *fixture.Race) {
		require.NoError(t, race.Stages[0].Mend(t.Context()))
		x.Kubectl("ready", "wait", race.Requirements[0])
		assert.NoError(t, createIntercepted(t.Context(), x))
	})
	run("webhook from Go", fixture.LateWebhookRoute, func(t *testing.T, x *fixture.Test, race *fixture.Race) {
		require.NoError(t, race.Stages[0].Mend(t.Context()))
		require.NoError(t, ready.Options{Namespace: x.Namespace.Name}.Wait(t.Context(), env.Config, race.Requirements[1]))
		assert.NoError(t, createIntercepted(t.Context(), x))
	})
	// A pod can take the whole of kube-proxy's usual second to start.
	restoreProxy(t)
	require.NoError(t, env.Cluster.SlowProxy(t.Context(), 1500*time.Millisecond))
	run("webhook from pods", fixture.LateWebhookRoute, raceInBothModes)
	run("service from pods", fixture.LateServiceRoute, raceInBothModes)
}

func raceInBothModes(t *testing.T, x *fixture.Test, race *fixture.Race) {
	for _, mode := range fixture.Modes {
		x.Create(race.Pod(env, mode, fixture.Requires(race.Requirements[0], mode)))
	}
	heldInBothModes(x, race.Stages[0].Reasons[0])
	require.NoError(t, race.Stages[0].Mend(t.Context()))
	succeedInBothModes(x)
}

func createIntercepted(ctx context.Context, x *fixture.Test) error {
	return env.Clientset.CoreV1().RESTClient().Post().Namespace(x.Namespace.Name).Resource("configmaps").
		SetHeader("Content-Type", "application/json").Body([]byte(fixture.Intercepted)).MaxRetries(0).Do(ctx).Error()
}

func restoreProxy(t *testing.T) {
	t.Cleanup(func() {
		assert.NoError(t, env.Cluster.RestartDaemon(context.WithoutCancel(t.Context()), cluster.Proxy))
	})
}

func TestTheCommandLineDoesNotPassAWebhookWhileTheProxyIsStopped(t *testing.T) {
	x := env.Test(t)
	race, err := fixture.LateWebhookRoute(t.Context(), x.Namespace)
	require.NoError(t, err)
	x.Await("the Service's rule", func(ctx context.Context) error {
		if err := createIntercepted(ctx, x); err == nil || !strings.Contains(err.Error(), race.Fault) {
			return assert.AnError
		}
		return nil
	})
	restoreProxy(t)
	require.NoError(t, env.Cluster.StopDaemon(t.Context(), cluster.Proxy))
	require.NoError(t, race.Stages[0].Mend(t.Context()))
	hook := race.Requirements[0]

	x.Kubectl("ready", "wait", hook, "probe=handshake")
	x.Kubectl("ready", "wait", "service:"+fixture.WebhookServer) // the route delay has passed
	out, err := env.Run(t.Context(), "kubectl", "ready", "wait", hook, "--timeout=5s")
	require.Error(t, err)
	assert.Contains(t, out, "[WebhookCallFailed]")

	require.NoError(t, env.Cluster.StartDaemon(t.Context(), cluster.Proxy))
	x.Kubectl("ready", "wait", hook)
	assert.NoError(t, createIntercepted(t.Context(), x))
}

func TestALongerRouteDelayOutlastsASlowProxy(t *testing.T) {
	withOwnInstall(t)
	helm(t, "install", "--create-namespace", "--set=routeDelay=7s")
	restoreProxy(t)
	require.NoError(t, env.Cluster.SlowProxy(t.Context(), 5*time.Second))
	x := env.Test(t)
	race, err := fixture.LateServiceRoute(t.Context(), x.Namespace)
	require.NoError(t, err)
	began := time.Now()
	raceInBothModes(t, x, race)
	assertStartedAfter(t, x, "scheduling", began.Add(7*time.Second))
}
