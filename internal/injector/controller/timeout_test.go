package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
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
			p := s.untilReason(reasonTimedOut)
			assert.GreaterOrEqual(t, time.Since(began), time.Second)
			assert.Equal(t, c.state, verdictOf(p).State)
			assert.Equal(t, c.phase, p.phase)
			s.untilEvent("Warning", reasonTimedOut, "configmap:a")

			want := reasonTimedOut
			switch c.state {
			case verdict.Failed:
				assert.True(t, p.held)
				return
			case verdict.Waiting:
				s.provide("a")
				want = reasonReady
			case verdict.Ready:
			}
			assert.Equal(t, want, s.until("lifted", func(p *pod) bool { return !p.held }).condition.reason)
		})
	}
}

func TestAPodThatAlwaysRestartsIsWarnedAndWaitsOn(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", onNode, annotated(names.Timeout, "1"))
	s.report(corev1.PodPending, running())
	s.untilEvent("Warning", reasonTimedOut, "configmap:a")
	assert.Equal(t, verdict.Waiting, verdictOf(s.untilReason(reasonTimedOut)).State)
	s.provide("a")
	s.untilReason(reasonReady)
}

func TestTheConditionSaysHowAGateThatTimedOutEnded(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(subject){
		"Gave up after 1s": func(s subject) { s.report(corev1.PodFailed, exited(124, "blockers")) },
		"started anyway":   func(s subject) { s.report(corev1.PodRunning, exited(0, "blockers")) },
	} {
		s := newSubject(t, "configmap:a", onNode, runsOnce, annotated(names.Timeout, "1"))
		s.untilReason(reasonWaiting)
		end(s)
		p := s.untilReason(reasonTimedOut)
		assert.Contains(t, p.condition.message, want)
		assert.Contains(t, p.condition.message, "configmap:a")
		assert.Equal(t, p.phase == corev1.PodRunning, verdictOf(p).State == verdict.Ready, "a start is final")
	}
}

func TestATypoInAnEditDoesNotBringInTheDefaultTimeout(t *testing.T) {
	p := trim(injected(t, "ns", "configmap:a", scheduling, annotated(names.Timeout, "24h")))
	p.Annotations[names.Requires] = "servcie:db"
	d := decide(p, needsOf(p, time.Minute), engine.Status{Complete: true, Holds: true}, p.CreationTimestamp.Add(time.Hour))
	assert.Equal(t, reasonInvalid, d.goal.condition.reason)
	assert.False(t, d.goal.fail || d.goal.lift)
}
