package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestADependencyThatBreaksDuringTheNetworkChecksHoldsThePod(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		settings := fixture.ConfigMap("settings")
		x.Create(settings, fixture.Service("cache"), env.Pod("app", fixture.Requires("configmap:settings tcp:cache:80", mode)))
		x.AwaitPod("app", fixture.Held("InPodChecks"))

		require.NoError(t, env.Client.Delete(t.Context(), settings))
		x.Create(env.Pod("cache", nil, "serve"), env.Pod("witness", fixture.Requires("tcp:cache:80", mode)))

		x.AwaitPod("witness", fixture.SucceededFirstTime)
		x.AwaitLog("app", names.Container, "waiting  configmap:settings")
		x.AwaitPod("app", fixture.Held("configmap:settings", "[NotFound]"))
		x.Create(fixture.ConfigMap("settings"))
		x.AwaitPod("app", fixture.SucceededFirstTime)
	})
}

func TestAPodThatMountsWhatItWaitsForTimesOutOrStarts(t *testing.T) {
	x := withReadygate(t)
	mounting := func(name string, annotations map[string]string) *corev1.Pod {
		annotations[names.Requires] = late
		pod := env.Pod(name, annotations)
		pod.Spec.Volumes = []corev1.Volume{{Name: "late", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "late"}},
		}}}
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "late", MountPath: "/late"}}
		return pod
	}
	x.Create(mounting("patient", map[string]string{}), mounting("impatient", map[string]string{names.Timeout: "3s"}))
	assert.Equal(t, "TimedOut", fixture.Condition(x.AwaitPod("impatient", fixture.InPhase(corev1.PodFailed))).Reason)
	assert.Empty(t, x.AwaitPod("patient", fixture.Held(late)).Spec.NodeName, "no kubelet is backing off")

	x.Create(fixture.ConfigMap("late"))
	x.AwaitPod("patient", fixture.SucceededFirstTime)
}

func TestTheGateGetsOnlyWhatIsLeftOfTheTimeOut(t *testing.T) {
	const whole = 12 * time.Second
	x := withReadygate(t)
	annotations := fixture.Requires(late+" tcp:cache:80", "scheduling")
	annotations[names.Timeout] = whole.String()
	x.Create(fixture.Service("cache"), env.Pod("app", annotations), impatientPodNamed("clock"))
	x.AwaitPod("clock", fixture.InPhase(corev1.PodFailed))

	x.Create(fixture.ConfigMap("late"))

	exit := fixture.Status(x.AwaitPod("app", fixture.InPhase(corev1.PodFailed)), names.Container).State.Terminated
	require.NotNil(t, exit)
	assert.EqualValues(t, 124, exit.ExitCode)
	assert.Less(t, exit.FinishedAt.Sub(exit.StartedAt.Time), whole)
}

func impatientPodNamed(name string) *corev1.Pod {
	pod := impatientPod("scheduling", "fail")
	pod.Name = name
	return pod
}

func TestACheckOfLoopbackRunsAfterTheSidecarThatListens(t *testing.T) {
	x := withReadygate(t)
	pod := env.Pod("app", fixture.Requires("tcp:127.0.0.1:8080", "init"), "dial", "127.0.0.1:8080")
	pod.Spec.InitContainers = []corev1.Container{
		{Name: "fetch", Image: env.WorkloadImage},
		{Name: "proxy", Image: env.WorkloadImage, Args: []string{"serve"}, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
	}
	x.Create(pod)
	x.AwaitPod("app", fixture.SucceededFirstTime)
}

func TestPeersThatRequireTheirOwnServiceAreToldSo(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		peers := fixture.Service("db")
		peers.Spec.ClusterIP, peers.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
		x.Create(peers, fixture.Deployment(env.Pod("db", fixture.Requires("service:db", mode), "serve")))
		x.AwaitPod(x.AwaitPodOf("db"), fixture.Held("Deadlock: ", "waits for itself (service:db)"))

		out, err := env.Run(t.Context(), "kubectl", "ready", "status", "--namespace", x.Namespace.Name)
		assert.Equal(t, 1, exitCode(t, err))
		assert.Contains(t, out, "Deadlock of 1 pod")
	})
}
