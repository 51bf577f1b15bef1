package controller

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

func valueOf(t *testing.T, g prometheus.Gauge) float64 {
	var m dto.Metric
	require.NoError(t, g.Write(&m))
	return m.GetGauge().GetValue()
}

func TestANewLeaderTakesOverEverythingInFlight(t *testing.T) {
	waiting := newSubject(t, "configmap:a", scheduling)
	reason := waiting.untilReason(podstate.ReasonWaiting).Verdict().Items[0].Reason
	stabilising := newSubject(t, "configmap:a", onNode, annotated(names.StableFor, "3s"))
	missed := newSubject(t, "configmap:a", onNode)
	missed.provide("a")
	missed.untilReason(podstate.ReasonReady)
	started := newSubject(t, "tcp:db:5432", onNode)
	started.untilReason(podstate.ReasonInPodChecks)
	assert.Equal(t, 1.0, valueOf(t, metrics.waiting.WithLabelValues(podstate.ModeScheduling)))
	assert.Positive(t, valueOf(t, metrics.blockers.WithLabelValues("configmap", reason)))
	stabilising.provide("a")
	stabilising.untilReason(podstate.ReasonStabilising)

	resign()
	assert.Zero(t, valueOf(t, metrics.waiting.WithLabelValues(podstate.ModeScheduling)), "only the leader counts")
	assert.Zero(t, valueOf(t, metrics.blockers.WithLabelValues("configmap", reason)))
	waiting.provide("a")
	missed.report(corev1.PodPending, running())
	started.report(corev1.PodRunning, pods.Exited(0, ""))
	ungated := create(t, pods.New(waiting.namespace, "configmap:a"))
	unjudged := newSubject(t, "configmap:a", scheduling)
	unjudged.patch(json.RawMessage(`{"metadata": {"labels": {"ready.io/gated": null}}}`))
	took := time.Now()
	lead()

	waiting.until("lifted", lifted)
	started.untilReason(podstate.ReasonReady)
	unjudged.until("it is judged without its label", blockedBy("configmap:a"))
	ungated.untilEvent("Warning", "NotGated", "Recreate")
	repeated := missed.until("repeated", func(p *podstate.Pod) bool { return p.Verdict().Repeat > 0 })
	assert.Equal(t, verdict.Ready, repeated.Verdict().State)
	stabilising.untilReason(podstate.ReasonReady)
	assert.GreaterOrEqual(t, time.Since(took), 3*time.Second, "stable-for starts again")
}

func TestRepeatsComeAfter2And5And15SecondsWhileTheGateRuns(t *testing.T) {
	written := time.Unix(1000, 0)
	g := desiring(verdict.Ready, verdict.Item{State: verdict.Ready, Requirement: "crd:a"})
	p := &podstate.Pod{Gate: &podstate.Gate{}, Condition: g.Condition}
	p.Annotations = map[string]string{names.Verdict: g.Verdict.String()}
	h := history{lastWrite: written}
	assert.Nil(t, nextUpdate(p, g, h), "the gate is not running")

	p.Gate.RunningSince = written
	var after []time.Duration
	for w := nextUpdate(p, g, h); w != nil && len(after) < 10; w = nextUpdate(p, g, h) {
		assert.Equal(t, precautionary, w.lane)
		assert.NotEqual(t, p.Annotations[names.Verdict], w.Verdict.String())
		after = append(after, w.due.Sub(written))
		p.Annotations[names.Verdict], h = w.Verdict.String(), h.after(w, w.due)
	}
	assert.Equal(t, []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second}, after)
}

func TestMessagesAreCoalescedButAReleaseIsNot(t *testing.T) {
	p, h := &podstate.Pod{}, history{lastWrite: time.Unix(1000, 0), messages: 50}
	message := nextUpdate(p, desiring(verdict.Waiting), h)
	assert.Equal(t, informative, message.lane)
	assert.Equal(t, h.lastWrite.Add(lastMessageGap), message.due)

	release := nextUpdate(p, desiring(verdict.Ready), h)
	assert.Equal(t, urgent, release.lane)
	assert.Zero(t, release.due)
}

func desiring(state verdict.State, items ...verdict.Item) desired {
	return desired{State: podstate.State{Verdict: verdict.Verdict{State: state, Items: items}, Condition: podstate.Unmet(podstate.ReasonWaiting, "news")}}
}

func TestAGatesLogIsReadEverMoreSeldom(t *testing.T) {
	p := podstate.Of(injected(t, "ns", "tcp:db:5432", onNode))
	p.Phase, p.Gate.RunningSince = corev1.PodPending, time.Unix(1000, 0)
	reads := func() (seconds []int64) {
		var readAt time.Time
		for second := range int64(200) {
			if now := time.Unix(1000+second, 0); logIsDue(p, readAt, now) {
				readAt, seconds = now, append(seconds, second)
			}
		}
		return seconds
	}
	assert.Empty(t, reads(), "the gate checks nothing until the rest holds")
	p.Annotations[names.Verdict] = "ready\nwaiting  tcp:db:5432 [InPodCheck]"
	assert.Equal(t, []int64{2, 4, 8, 16, 32, 64, 124, 184}, reads())
}

func TestOnlyANewReasonIsWrittenAtFullSpeed(t *testing.T) {
	blocker := func(reason, message string) desired {
		return desiring(verdict.Waiting, verdict.Item{State: verdict.Waiting, Requirement: "job:a", Reason: reason, Message: message})
	}
	before := blocker("JobIncomplete", "1 of 9")
	p := &podstate.Pod{Condition: before.Condition}
	p.Annotations = map[string]string{names.Verdict: before.Verdict.String()}
	assert.Equal(t, rewording, nextUpdate(p, blocker("JobIncomplete", "2 of 9"), history{}).lane)
	assert.Equal(t, informative, nextUpdate(p, blocker("JobFailed", "failed"), history{}).lane)
	assert.Equal(t, rewording, nextUpdate(p, blocker("JobFailed", "failed"), history{messages: restlessAfter}).lane)
}

func TestAWriteThatKeepsFailingBacksOffInALaneOfItsOwn(t *testing.T) {
	now := time.Unix(1000, 0)
	h, _ := history{}.afterFailure(true, now)
	assert.Equal(t, urgent, nextUpdate(&podstate.Pod{}, desiring(verdict.Ready), h).lane, "a conflict is no failure")
	for range 20 {
		h, _ = h.afterFailure(false, now)
	}
	release := nextUpdate(&podstate.Pod{}, desiring(verdict.Ready), h)
	assert.Equal(t, retrying, release.lane)
	assert.Equal(t, now.Add(lastRetry), release.due)
}
