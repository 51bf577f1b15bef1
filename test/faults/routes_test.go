//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/ready"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

var routeRounds = flag.Int("route-rounds", 1, "how many times the race to a Service's route is run")

// The rounds run one at a time: on a busy machine the clients would be slower than kube-proxy.
func TestEveryClientWinsTheRaceToARoute(t *testing.T) {
	withChart(t)
	// A pod can take the whole of kube-proxy's usual second to start.
	restoreProxy(t)
	require.NoError(t, env.Cluster.SlowProxy(t.Context(), 1500*time.Millisecond))
	for range *routeRounds {
		t.Run("round", raceToARoute)
	}
}

func raceToARoute(t *testing.T) {
	x := env.Test(t)
	hook, err := fixture.LateWebhookRoute(t.Context(), x.Namespace)
	require.NoError(t, err)
	var pods []string
	for _, mode := range fixture.Modes {
		x.Create(hook.Pod(env, "webhook-"+mode, fixture.Requires(hook.Requirements[0], mode)),
			env.Pod("service-"+mode, fixture.Requires("service:"+fixture.WebhookServer, mode), "dial-once", fixture.WebhookServer+":443"))
		pods = append(pods, "webhook-"+mode, "service-"+mode)
	}
	fromCommandLine, fromGo := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := env.Run(t.Context(), "kubectl", "ready", "wait", hook.Requirements[0])
		fromCommandLine <- errors.Join(err, createIntercepted(t.Context(), x))
	}()
	go func() {
		fromGo <- errors.Join(ready.Wait(t.Context(), env.Config, hook.Requirements[1]), createIntercepted(t.Context(), x))
	}()
	for _, name := range pods {
		x.AwaitPod(name, fixture.Held("[EndpointsNotReady]"))
	}

	require.NoError(t, hook.Stages[0].Mend(t.Context()))

	t.Run("command line", func(t *testing.T) { assert.NoError(t, <-fromCommandLine) })
	t.Run("Go", func(t *testing.T) { assert.NoError(t, <-fromGo) })
	for _, name := range pods {
		t.Run(name, func(t *testing.T) {
			_, err := x.Namespace.AwaitPod(t.Context(), name, fixture.SucceededFirstTime)
			assert.NoError(t, err)
		})
	}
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
