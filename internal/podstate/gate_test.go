package podstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

func injected(t *testing.T, requirements string, states ...corev1.ContainerState) *corev1.Pod {
	pod := pods.New("shop", requirements)
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("8Mi")}
	pod, _ = pods.Inject(t, pod, mutate.Options{Image: "gate", ProtocolsImage: "gate-protocols", AllowAppAccess: true, DefaultTimeout: time.Hour})
	pod.Annotations[names.Verdict], pod.Status.Phase = "ready\nwaiting  "+requirements+": left to the gate [InPodCheck]", corev1.PodPending
	for i, state := range states {
		pod.Status.InitContainerStatuses = append(pod.Status.InitContainerStatuses, corev1.ContainerStatus{Name: pod.Spec.InitContainers[i].Name, State: state})
	}
	return pod
}

func TestAGateThatRunsOutOfMemorySaysSo(t *testing.T) {
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}
	for phase, reason := range map[corev1.PodPhase]string{corev1.PodPending: podstate.ReasonGateNotRunning, corev1.PodFailed: podstate.ReasonFailed} {
		pod := injected(t, "redis://cache", killed)
		pod.Status.Phase = phase
		state := podstate.Of(pod).State(time.Now())
		assert.Equal(t, reason, state.Reason)
		assert.Contains(t, state.Message, "the memory limit of 8Mi, which is copied from the app, is too small")
	}
}

func TestACommandGetsWhatTheGateLeftOfTheTimeOut(t *testing.T) {
	start := time.Now()
	at := func(minutes time.Duration) metav1.Time { return metav1.NewTime(start.Add(minutes * time.Minute)) }
	p := podstate.Of(injected(t, `exec:"check"`,
		corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: at(0), FinishedAt: at(40)}},
		corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(45)}}))
	assert.True(t, p.Waiting())
	assert.Equal(t, podstate.ReasonInPodChecks, p.State(at(64).Time).Reason)
	assert.Equal(t, podstate.ReasonTimedOut, p.State(at(66).Time).Reason)
}
