package controller

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

func TestTimeoutsWhileUnscheduled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		shape shape
		state verdict.State
		phase corev1.PodPhase
	}{
		"a bare pod fails":            {runsOnce, verdict.Failed, corev1.PodFailed},
		"a Job's pod fails":           {ownedBy("Job", "batch"), verdict.Failed, corev1.PodFailed},
		"a ReplicaSet's pod waits on": {ownedBy("ReplicaSet", "web"), verdict.Waiting, corev1.PodPending},
		"an operator's pod that was moved here fails": {func(p *corev1.Pod) {
			delete(p.Annotations, names.Mode)
			runsOnce(p)
			ownedBy("ReplicaSet", "workflow")(p)
			p.Spec.Volumes = []corev1.Volume{{Name: "a", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "a"}}}}}
			p.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "a", MountPath: "/a"}}
		}, verdict.Failed, corev1.PodFailed},
		"on-timeout: start": {annotated(names.OnTimeout, "start"), verdict.Ready, corev1.PodPending},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			began := time.Now()
			s := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "1"), c.shape)
			p := s.untilReason(podstate.ReasonTimedOut)
			assert.GreaterOrEqual(t, time.Since(began), time.Second)
			assert.Equal(t, c.state, p.Verdict.State)
			assert.Equal(t, c.phase, p.Phase)
			s.untilEvent("Warning", podstate.ReasonTimedOut, "configmap:a")

			want := podstate.ReasonTimedOut
			switch c.state {
			case verdict.Failed:
				assert.True(t, p.SchedulingGated)
				return
			case verdict.Waiting:
				s.provide("a")
				want = podstate.ReasonReady
			case verdict.Ready:
			}
			assert.Equal(t, want, s.until("lifted", lifted).Condition.Reason)
		})
	}
}

func TestAPodThatAlwaysRestartsIsWarnedAndWaitsOn(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, annotated(names.Timeout, "1"))
	s.report(corev1.PodPending, running())
	s.untilEvent("Warning", podstate.ReasonTimedOut, "configmap:a")
	assert.Equal(t, verdict.Waiting, s.untilReason(podstate.ReasonTimedOut).Verdict.State)
	s.provide("a")
	s.untilReason(podstate.ReasonReady)
}

func TestAReleaseByHandAfterATimeOutIsNoStartAnyway(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling, ownedBy("ReplicaSet", "web"), annotated(names.Timeout, "1"))
	edited := strings.Replace(s.untilReason(podstate.ReasonTimedOut).Annotations[names.Verdict], "waiting", "ready", 1)
	s.annotate(names.Verdict, edited)
	assert.Equal(t, "released", s.untilReason(podstate.ReasonReleased).Outcome())
}

func TestTheConditionSaysHowAGateThatTimedOutEnded(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(subject){
		"Gave up after 1s": func(s subject) { s.report(corev1.PodFailed, pods.Exited(124, "blockers")) },
		"started anyway":   func(s subject) { s.report(corev1.PodRunning, pods.Exited(0, "blockers")) },
	} {
		s := newSubject(t, "configmap:a", onNode, runsOnce, annotated(names.Timeout, "1"))
		s.untilReason(podstate.ReasonWaiting)
		end(s)
		p := s.untilReason(podstate.ReasonTimedOut)
		assert.Contains(t, p.Condition.Message, want)
		assert.Contains(t, p.Condition.Message, "configmap:a")
		assert.Equal(t, p.Phase == corev1.PodRunning, p.Verdict.State == verdict.Ready, "a start is final")
	}
}
