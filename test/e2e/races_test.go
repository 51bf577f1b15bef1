package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestPodWaitsForALateBindingAndForItsRoleToFill(t *testing.T) {
	testRace(t, fixture.LateBinding, "by account", "by permission")
}

func TestPodWaitsForAReadyWebhookToListen(t *testing.T) {
	testRace(t, fixture.DeafWebhook, "by hook", "by configuration")
}

func TestPodWaitsForTheRouteToAWebhook(t *testing.T) {
	testRace(t, fixture.LateWebhookRoute, "by hook", "by configuration")
}

func TestPodWaitsForTheRouteToAService(t *testing.T) {
	testRace(t, fixture.LateServiceRoute, "by name", "by port")
}

func TestPodWaitsForACRDToServeItsVersion(t *testing.T) {
	testRace(t, fixture.LateVersion, "by kind")
}

func TestPodWaitsForADeletedBindingToBeGone(t *testing.T) {
	testRace(t, fixture.LingeringBinding, "by name")
}

func TestPodThatReadsDiscoveryOnceWaitsForItsCRD(t *testing.T) {
	testRace(t, fixture.LateCRD, "by plural")
}

// testRace runs the same pod without the annotation, and with each of the race's requirements in each mode.
func testRace(t *testing.T, setUp func(context.Context, *fixture.Namespace) (*fixture.Race, error), ways ...string) {
	t.Parallel()
	t.Run("without the annotation it hits the fault", func(t *testing.T) {
		x := withReadygate(t)
		race, err := setUp(t.Context(), x.Namespace)
		require.NoError(t, err)
		require.Len(t, ways, len(race.Requirements))
		x.Create(race.Pod(env, "plain", nil))
		x.AwaitLog("plain", fixture.App, race.Fault)
		for _, stage := range race.Stages {
			require.NoError(t, stage.Mend(t.Context()))
		}
		if race.Silent {
			x.AwaitPod("plain", fixture.InPhase(corev1.PodRunning))
		} else {
			x.AwaitPod("plain", fixture.InPhase(corev1.PodFailed))
		}
	})
	for i, way := range ways {
		t.Run(way, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
				race, err := setUp(t.Context(), x.Namespace)
				require.NoError(t, err)
				requirement := race.Requirements[i]
				x.Create(race.Pod(env, "gated", fixture.Requires(requirement, mode)))
				for _, stage := range race.Stages {
					reason := "[" + stage.Reasons[i] + "]"
					held := x.AwaitPod("gated", fixture.Held(requirement, reason))
					assert.Equal(t, mode == "scheduling", held.Spec.NodeName == "", "only scheduling mode holds no node")
					assert.Equal(t, mode == "scheduling", len(held.Spec.InitContainers) == 0, "only init mode adds a container")
					x.AwaitEvent("Waiting gated:", requirement, reason)
					require.NoError(t, stage.Mend(t.Context()))
				}
				x.AwaitPod("gated", fixture.SucceededFirstTime)
				// An app can undo its own requirement before the kubelet reports its start. The condition is then put right.
				x.AwaitPod("gated", hasReason("Ready"))
				assert.NotContains(t, x.AwaitLog("gated", fixture.App, "started"), race.Fault)
			})
		})
	}
}

func TestAFlappingBindingBreaksAPodWithoutTheAnnotation(t *testing.T) {
	x := withReadygate(t)
	race, unbind, err := fixture.FlappingBinding(t.Context(), x.Namespace)
	require.NoError(t, err)
	require.NoError(t, race.Stages[0].Mend(t.Context()))
	race.Args[len(race.Args)-1] = "1h"
	x.Create(race.Pod(env, "plain", nil))
	x.AwaitLog("plain", fixture.App, "working")

	require.NoError(t, unbind(t.Context()))

	x.AwaitPod("plain", fixture.InPhase(corev1.PodFailed))
	x.AwaitLog("plain", fixture.App, race.Fault)
}

func TestStableForOutlastsAFlappingBinding(t *testing.T) {
	const stableFor = 12 * time.Second
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		race, unbind, err := fixture.FlappingBinding(t.Context(), x.Namespace)
		require.NoError(t, err)
		bind := race.Stages[0].Mend
		annotations := fixture.Requires(race.Requirements[0], mode)
		annotations[names.StableFor] = stableFor.String()
		x.Create(race.Pod(env, "gated", annotations))
		for range 2 {
			x.AwaitPod("gated", fixture.Held("[NoBinding]"))
			require.NoError(t, bind(t.Context()))
			x.AwaitPod("gated", fixture.Held("Stabilising"))
			require.NoError(t, unbind(t.Context()))
		}
		x.AwaitPod("gated", fixture.Held("[NoBinding]"))

		lastBound := time.Now()
		require.NoError(t, bind(t.Context()))

		x.AwaitPod("gated", fixture.SucceededFirstTime)
		started, err := fixture.StartTime(x.AwaitLog("gated", fixture.App, "working"))
		require.NoError(t, err)
		assert.GreaterOrEqual(t, started.Sub(lastBound), stableFor, "the time must start again after each break")
	})
}
