package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/fixture"
)

func TestAControllerInACrashLoopIsHeldUntilItStaysUp(t *testing.T) {
	t.Parallel()
	x := env.Test(t)
	group := x.Namespace.Group()
	// With no probe, the pod is Ready for the whole of each run.
	x.Create(fixture.Deployment(env.Pod("controller", nil, "control", group+"/v1", "Widget")))
	pod := x.AwaitPodOf("controller")
	x.AwaitPod(pod, func(p *corev1.Pod) error {
		if fixture.Status(p, fixture.App).LastTerminationState.Terminated == nil {
			return errors.New("it has not crashed yet")
		}
		return nil
	})

	wait := env.Command(t.Context(), "kubectl", "ready", "wait", "--namespace", x.Namespace.Name, "deployment:controller", "--timeout="+fixture.Patience.String())
	pipe, err := wait.StdoutPipe()
	require.NoError(t, err)
	wait.Stderr = wait.Stdout
	require.NoError(t, wait.Start())
	var seen strings.Builder
	lines := bufio.NewScanner(io.TeeReader(pipe, &seen))
	for !strings.Contains(lines.Text(), "[RecentlyCrashed]") {
		require.True(t, lines.Scan(), "the wait ended between two crashes:\n%s", &seen)
	}
	assert.Contains(t, lines.Text(), "ended with exit code 1 (log: error: no kind Widget in "+group+"/v1)")

	x.Create(fixture.CRD("Widget", "widgets", group, "v1"))
	_, err = io.Copy(&seen, pipe)
	require.NoError(t, err)
	require.NoError(t, wait.Wait(), seen.String())
	t.Log(&seen)
	assert.Contains(t, x.Kubectl("logs", pod), "reconciling Widget")
}

func TestAStalledRolloutPassesOnceItIsMended(t *testing.T) {
	t.Parallel()
	x := env.Test(t)
	manifest := filepath.Join(t.TempDir(), "app.json")
	apply := func(image string, deadlineSeconds int32) {
		d := fixture.Deployment(env.Pod("app", nil, "serve"))
		d.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
		d.Spec.ProgressDeadlineSeconds = &deadlineSeconds
		spec := &d.Spec.Template.Spec
		spec.Containers[0].Image = image
		if image != env.WorkloadImage {
			spec.Containers[0].ImagePullPolicy = corev1.PullNever
		}
		// Until the good pod is Ready the controller sees no progress, and so keeps the old condition.
		spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/warm"}}
		text, err := json.Marshal(d)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(manifest, text, 0o600))
		x.Kubectl("apply", "--validate=false", "--filename", manifest)
	}
	waitFor := func(timeout string) (string, int) {
		out, err := env.Run(t.Context(), "kubectl", "ready", "wait", "--namespace", x.Namespace.Name, "-f", manifest, "--timeout="+timeout)
		return out, exitCode(t, err)
	}
	apply(env.WorkloadImage, 600)
	goodPod := x.AwaitPodOf("app")

	apply("example.invalid/app:2", 2)
	out, code := waitFor(fixture.Patience.String())
	require.Equal(t, 1, code, out)
	require.Contains(t, out, "[RolloutStalled]")

	apply(env.WorkloadImage, 600)
	out, code = waitFor("8s")
	require.Equal(t, 124, code, out)
	require.Contains(t, out, "[RolloutInProgress]")
	require.Contains(t, x.Kubectl("get", "deployment/app", "--output=jsonpath={.status.conditions}"), "ProgressDeadlineExceeded")

	x.Kubectl("patch", "pod", goodPod, "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "example.com/warm", "status": "True"}]}}`)
	out, code = waitFor(fixture.Patience.String())
	assert.Zero(t, code, out)
}
