//go:build faults && linux

package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

func TestUpgradeAndRollback(t *testing.T) {
	withChart(t)
	f := startTraffic(t)
	replacing := func(change func()) {
		old := restarts(awaitReplicas(t, 2))
		change()
		kubectl(t, "rollout", "status", "deployment/readygate", inRelease, "--timeout="+fixture.Patience.String())
		for _, replica := range awaitReplicas(t, 2) {
			require.NotContains(t, old, replica.Name, "every replica should have been replaced")
		}
	}

	replacing(func() {
		helm(t, "upgrade", "--reset-then-reuse-values", "--set=logLevel=debug")
		f.changeDependencies()
	})
	replacing(func() { helm(t, "rollback") })

	f.Await("the old replicas to go", noneDraining)
	assert.NoError(t, f.finish())
}

var installs = flag.Int("installs", 20, "how many times to install and apply; 4 cover both Helms and both modes")

// Each round's pod goes on waiting through all the later uninstalls and installs.
func TestInstallThenApplyGatesThePodEveryTime(t *testing.T) {
	rounds := *installs
	require.Positive(t, rounds, "INSTALLS")
	withOwnInstall(t)
	x := env.Test(t)
	name := func(round int) string { return fmt.Sprint("round-", round) }

	for round := range rounds {
		program, err := tools.Path([]string{"helm3", "helm"}[round%2])
		require.NoError(t, err)
		manifest := writeManifest(t, env.Pod(name(round), fixture.Requires(after, fixture.Modes[round/2%2])))

		shell(t, fmt.Sprintf("%q install readygate charts/readygate %s --create-namespace && kubectl apply -n %s -f %q",
			program, inRelease, x.Namespace.Name, manifest))

		pod := &corev1.Pod{}
		require.NoError(t, x.Namespace.Get(t.Context(), name(round), pod))
		require.True(t, hasGate(pod), "round %d, with %s", round, program)
		if round == rounds-1 {
			break
		}
		shell(t, fmt.Sprintf("%q uninstall readygate %s", program, inRelease))
		// Some installs start from nothing. The others find the last one's Lease, and its replicas still draining.
		if round%3 == 0 {
			kubectl(t, "delete", "secret,lease,pod", inRelease, "--selector=app.kubernetes.io/name=readygate", "--now")
		}
	}

	for round := range rounds {
		x.AwaitPod(name(round), fixture.Held(after, "[NotFound]"))
	}
	met := time.Now()
	x.Create(fixture.ConfigMap("after"))
	for round := range rounds {
		x.AwaitPod(name(round), fixture.SucceededFirstTime)
		assertStartedAfter(t, x, name(round), met)
	}
}

func writeManifest(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	pod.APIVersion, pod.Kind = "v1", "Pod"
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "pod.json")
	require.NoError(t, os.WriteFile(path, text, 0o644))
	return path
}
