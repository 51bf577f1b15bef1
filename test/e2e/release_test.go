package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestReleaseByHandFreesOnlyThePodsNamed(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		for name, requirements := range map[string]string{
			"annotated": "configmap:never", "released": "configmap:never, dns:never.invalid", "left": "configmap:never",
		} {
			x.Create(env.Pod(name, fixture.Requires(requirements, mode)))
		}
		for _, name := range []string{"annotated", "released", "left"} {
			x.AwaitPod(name, fixture.Held("configmap:never"))
		}

		x.Kubectl("annotate", "pod", "annotated", names.Verdict+"=ready", "--overwrite")
		x.Kubectl("ready", "release", "released")

		for _, name := range []string{"annotated", "released"} {
			assert.Equal(t, "Released", fixture.Condition(x.AwaitPod(name, fixture.SucceededFirstTime)).Reason)
		}
		x.AwaitPod("left", fixture.Held("configmap:never"))
	})
}

func TestDebugCopyOfAHeldPodIsNotStranded(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		x.Create(env.Pod("app", fixture.Requires("configmap:settings", mode)))
		x.AwaitPod("app", fixture.Held("configmap:settings"))

		// A copy with only a new image keeps its annotations. One with a debugger loses them, since kubectl 1.31.
		x.Kubectl("debug", "app", "--copy-to=same", "--profile=general", "--set-image=app="+env.WorkloadImage)
		x.Kubectl("debug", "app", "--copy-to=debugged", "--profile=general", "--container=debugger", "--image="+env.WorkloadImage)

		x.AwaitPod("same", fixture.Held("configmap:settings"))
		if strings.HasPrefix(tools.KubernetesVersion(), "1.30.") {
			x.AwaitPod("debugged", fixture.Held("configmap:settings"))
		} else {
			assert.Empty(t, x.AwaitPod("debugged", fixture.SucceededFirstTime).Spec.InitContainers)
		}
		x.AwaitPod("app", fixture.Held("configmap:settings"))

		x.Create(fixture.ConfigMap("settings"))
		for _, name := range []string{"app", "same", "debugged"} {
			x.AwaitPod(name, fixture.SucceededFirstTime)
		}
	})
}

func TestRestoredPodLosesItsVerdictAndWaitsAgain(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		settings := fixture.ConfigMap("settings")
		x.Create(settings, env.Pod("app", fixture.Requires("configmap:settings", mode)))
		saved := x.AwaitPod("app", fixture.SucceededFirstTime)
		require.NoError(t, env.Client.Delete(t.Context(), settings))

		restored := env.Pod("restored", saved.Annotations)
		restored.Labels, restored.Spec = saved.Labels, saved.Spec
		restored.Spec.NodeName = ""
		x.Create(restored)

		x.AwaitPod("restored", fixture.Held("configmap:settings"))
		x.Create(fixture.ConfigMap("settings"))
		x.AwaitPod("restored", fixture.SucceededFirstTime)
	})
}
