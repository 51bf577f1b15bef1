package controller

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

func TestAVerdictIsTakenBackUntilTheGateHasPassed(t *testing.T) {
	t.Parallel()
	for requirements, released := range map[string]string{"configmap:a tcp:cache:80": podstate.ReasonInPodChecks, "configmap:a": podstate.ReasonReady} {
		s := newSubject(t, requirements, onNode)
		s.provide("a")
		s.untilReason(released)
		s.withdraw("a")
		assert.Equal(t, verdict.Waiting, s.untilReason(podstate.ReasonWaiting).Verdict.State)
		s.provide("a")
		s.untilReason(released)

		s.withdraw("a")
		s.untilReason(podstate.ReasonWaiting)
		s.report(corev1.PodRunning, pods.Exited(0, "")) // the news came too late for the gate
		assert.Equal(t, verdict.Ready, s.untilReason(podstate.ReasonReady).Verdict.State, "or the pod would wait after a reboot")
	}
}

func TestAPodThatHasRunIsNotJudgedAgainAfterAReboot(t *testing.T) {
	p := injected(t, "ns", "configmap:a", onNode)
	ready := verdict.Verdict{State: verdict.Ready, Items: []verdict.Item{{State: verdict.Ready, Requirement: "configmap:a"}}}
	p.Annotations[names.Verdict] = ready.String()
	p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: names.Container, State: running()}}
	assert.True(t, podstate.Of(p).Undecided())
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "app", LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.Now()}},
	}}
	assert.False(t, podstate.Of(p).Undecided())
}

func TestAReleaseLosesToARequirementAddedMeanwhile(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", scheduling)
	judged := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Requires, "configmap:never configmap:added")

	writer := must(cluster.NewPods(server.Config))
	release := judged.StateWith(verdict.Verdict{State: verdict.Ready}, judged.Condition, time.Now())
	_, err := writer.Patch(t.Context(), judged, judged.SetState(release, time.Now()))
	assert.True(t, apierrors.IsConflict(err), "the verdict: %v", err)
	_, err = writer.Patch(t.Context(), judged, judged.Ungate())
	assert.True(t, apierrors.IsConflict(err), "the lift: %v", err)
	assert.True(t, s.until("both", blockedBy("configmap:never", "configmap:added")).SchedulingGated)
}

func TestAPodWhoseSchedulingGateIsRemovedSaysWhatWasUnmet(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))
	s.patch(json.RawMessage(`{"spec": {"schedulingGates": null}}`))
	assert.Contains(t, s.untilReason(podstate.ReasonReleased).Condition.Message, "Not met: configmap:a")
	s.untilEvent("Warning", podstate.ReasonReleased, "removed the scheduling gate")
}

func TestAGateThatRefusesItsArgumentsIsNamed(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, runsOnce)
	s.provide("a")
	s.untilReason(podstate.ReasonReady)
	s.report(corev1.PodFailed, pods.Exited(2, "Cannot wait: argument --new: not known to this version"))
	assert.Contains(t, s.untilReason(podstate.ReasonInvalid).Condition.Message, "argument --new")
}

func TestOneClockRunsBeforeAndAfterScheduling(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a tcp:db:5432", scheduling, ownedBy("ReplicaSet", "web"), annotated(names.Timeout, "2"), annotated(names.StableFor, "1"))
	s.untilReason(podstate.ReasonTimedOut)
	s.provide("a")
	v := s.until("lifted", lifted).Verdict
	assert.GreaterOrEqual(t, v.Waited, 2*time.Second)
	assert.Equal(t, verdict.Waiting, v.State, "stable-for runs on the node, beside the gate's checks")
	s.bind()
	assert.Equal(t, v.Waited, s.untilReason(podstate.ReasonInPodChecks).Verdict.Waited)
}

func TestTheTimeOutFiresThoughTheGateCannotStart(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, runsOnce, annotated(names.Timeout, "1"))
	s.patch(map[string]any{"status": map[string]any{"startTime": metav1.Now()}}, "status")
	s.report(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}})
	assert.Contains(t, s.untilReason(podstate.ReasonTimedOut).Condition.Message, "has not even started")
}
