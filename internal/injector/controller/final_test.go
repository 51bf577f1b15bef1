package controller

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

func TestAVerdictIsTakenBackUntilTheGateHasPassed(t *testing.T) {
	t.Parallel()
	for requirements, released := range map[string]string{"configmap:a tcp:cache:80": reasonInPodChecks, "configmap:a": reasonReady} {
		s := newSubject(t, requirements, onNode)
		s.provide("a")
		s.untilReason(released)
		s.withdraw("a")
		assert.Equal(t, verdict.Waiting, verdictOf(s.untilReason(reasonWaiting)).State)
		s.provide("a")
		s.untilReason(released)

		s.withdraw("a")
		s.untilReason(reasonWaiting)
		s.report(corev1.PodRunning, exited(0, "")) // the news came too late for the gate
		assert.Equal(t, verdict.Ready, verdictOf(s.untilReason(reasonReady)).State, "or the pod would wait after a reboot")
	}
}

func TestAPodThatHasRunIsNotJudgedAgainAfterAReboot(t *testing.T) {
	p := injected(t, "ns", "configmap:a", onNode)
	ready := verdict.Verdict{State: verdict.Ready, Items: []verdict.Item{{State: verdict.Ready, Requirement: "configmap:a"}}}
	p.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: names.Container, State: running()}}
	assert.True(t, undecided(trim(p), ready))
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "app", LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: metav1.Now()}},
	}}
	assert.False(t, undecided(trim(p), ready))
}

func TestAReleaseLosesToARequirementAddedMeanwhile(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", scheduling)
	judged := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Requires, "configmap:never configmap:added")

	c := &controller{core: server.Clientset.CoreV1()}
	release := &write{goal: goal{verdict: verdict.Verdict{State: verdict.Ready}, condition: condition{status: corev1.ConditionTrue}}}
	_, err := c.send(t.Context(), judged, verdictPatch(judged, release, time.Now()), "status")
	assert.True(t, apierrors.IsConflict(err), "the verdict: %v", err)
	_, err = c.send(t.Context(), judged, liftPatch(judged))
	assert.True(t, apierrors.IsConflict(err), "the lift: %v", err)
	assert.True(t, s.until("both", blockedBy("configmap:never", "configmap:added")).held)
}

func TestAPodWhoseSchedulingGateIsRemovedSaysWhatWasUnmet(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))
	s.patch(json.RawMessage(`{"spec": {"schedulingGates": null}}`))
	assert.Contains(t, s.untilReason(reasonReleased).condition.message, "Not met: configmap:a")
	s.untilEvent("Warning", reasonReleased, "removed the scheduling gate")
}

func TestAGateThatRefusesItsArgumentsIsNamed(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, runsOnce)
	s.provide("a")
	s.untilReason(reasonReady)
	s.report(corev1.PodFailed, exited(2, "Cannot wait: argument --new: not known to this version"))
	assert.Contains(t, s.untilReason(reasonInvalid).condition.message, "argument --new")
}

func TestOneClockRunsBeforeAndAfterScheduling(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a tcp:db:5432", scheduling, ownedBy("ReplicaSet", "web"), annotated(names.Timeout, "2"), annotated(names.StableFor, "1"))
	s.untilReason(reasonTimedOut)
	s.provide("a")
	v := verdictOf(s.until("lifted", func(p *pod) bool { return !p.held }))
	assert.GreaterOrEqual(t, v.Waited, 2*time.Second)
	assert.Equal(t, verdict.Waiting, v.State, "stable-for runs on the node, beside the gate's checks")
	s.bind()
	assert.Equal(t, v.Waited, verdictOf(s.untilReason(reasonInPodChecks)).Waited)
}

func TestTheTimeOutFiresThoughTheGateCannotStart(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, runsOnce, annotated(names.Timeout, "1"))
	s.patch(map[string]any{"status": map[string]any{"startTime": metav1.Now()}}, "status")
	s.report(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}})
	assert.Contains(t, s.untilReason(reasonTimedOut).condition.message, "has not even started")
}
