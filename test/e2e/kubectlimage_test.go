package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

func TestExampleOfAJobThatHoldsBackARelease(t *testing.T) {
	t.Parallel()
	x := env.Test(t)
	x.Kubectl("label", "namespace", x.Namespace.Name, "pod-security.kubernetes.io/enforce=restricted")
	text, err := os.ReadFile(filepath.Join(tools.Root(), "examples", "gitops", "wait.yaml"))
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "wait.yaml")
	replaced := strings.ReplaceAll(string(text), "registry.example.com/readygate/kubectl-ready:0.2.0", env.Image("kubectl-ready"))
	require.NoError(t, os.WriteFile(file, []byte(replaced), 0o644))

	x.Kubectl("apply", "--filename", file)
	job := x.AwaitPodOf("wait-for-broker")
	x.AwaitLog(job, "wait", "deployment:broker", "[NotFound]")
	x.AwaitPod(job, fixture.InPhase(corev1.PodRunning))
	x.Kubectl("label", "namespace", x.Namespace.Name, "pod-security.kubernetes.io/enforce-")
	x.Create(fixture.Deployment(env.Pod("broker", nil, "serve")))

	x.AwaitPod(job, fixture.SucceededFirstTime)
}

func TestKubectlReadyInAPodWithoutATokenSaysSo(t *testing.T) {
	t.Parallel()
	x := env.Test(t)
	pod := env.Pod("wait", nil, "wait", "job:migrate")
	pod.Spec.AutomountServiceAccountToken = new(false)
	pod.Spec.Containers[0].Image = env.Image("kubectl-ready")
	pod.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	x.Create(pod)

	failed := x.AwaitPod("wait", fixture.InPhase(corev1.PodFailed))
	assert.Contains(t, fixture.Status(failed, fixture.App).State.Terminated.Message, "set automountServiceAccountToken: true")
}
