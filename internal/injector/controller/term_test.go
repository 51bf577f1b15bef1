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
)

func valueOf(t *testing.T, g prometheus.Gauge) float64 {
	var m dto.Metric
	require.NoError(t, g.Write(&m))
	return m.GetGauge().GetValue()
}

func TestANewLeaderTakesOverEverythingInFlight(t *testing.T) {
	waiting := newSubject(t, "configmap:a", scheduling)
	reason := verdictOf(waiting.untilReason(reasonWaiting)).Items[0].Reason
	stabilising := newSubject(t, "configmap:a", onNode, annotated(names.StableFor, "3s"))
	missed := newSubject(t, "configmap:a", onNode)
	missed.provide("a")
	missed.untilReason(reasonReady)
	started := newSubject(t, "tcp:db:5432", onNode)
	started.untilReason(reasonInPodChecks)
	assert.Equal(t, 1.0, valueOf(t, metrics.waiting.WithLabelValues(modeScheduling)))
	assert.Positive(t, valueOf(t, metrics.blockers.WithLabelValues("configmap", reason)))
	stabilising.provide("a")
	stabilising.untilReason(reasonStabilising)

	resign()
	assert.Zero(t, valueOf(t, metrics.waiting.WithLabelValues(modeScheduling)), "only the leader counts")
	assert.Zero(t, valueOf(t, metrics.blockers.WithLabelValues("configmap", reason)))
	waiting.provide("a")
	missed.report(corev1.PodPending, running())
	started.report(corev1.PodRunning, exited(0, ""))
	ungated := create(t, plainPod(waiting.namespace, "configmap:a"))
	unjudged := newSubject(t, "configmap:a", scheduling)
	unjudged.patch(json.RawMessage(`{"metadata": {"labels": {"ready.io/gated": null}}}`))
	took := time.Now()
	lead()

	waiting.until("lifted", func(p *pod) bool { return !p.held })
	started.untilReason(reasonReady)
	unjudged.until("it is judged without its label", blockedBy("configmap:a"))
	ungated.untilEvent("Warning", "NotGated", "Recreate")
	repeated := missed.until("repeated", func(p *pod) bool { return verdictOf(p).Repeat > 0 })
	assert.Equal(t, verdict.Ready, verdictOf(repeated).State)
	stabilising.untilReason(reasonReady)
	assert.GreaterOrEqual(t, time.Since(took), 3*time.Second, "stable-for starts again")
}

func TestRepeatsComeAfter2And5And15SecondsWhileTheGateRuns(t *testing.T) {
	written := time.Unix(1000, 0)
	g := goal{verdict: verdict.Verdict{State: verdict.Ready, Items: []verdict.Item{{State: verdict.Ready, Requirement: "crd:a"}}}}
	p := &pod{gate: &gate{}}
	p.Annotations = map[string]string{names.Verdict: g.verdict.String()}
	h := history{lastWrite: written}
	assert.Nil(t, plan(p, g, h), "the gate is not running")

	p.gate.runningSince = written
	var after []time.Duration
	for w := plan(p, g, h); w != nil && len(after) < 10; w = plan(p, g, h) {
		assert.Equal(t, precautionary, w.priority)
		assert.NotEqual(t, p.Annotations[names.Verdict], w.verdict.String())
		after = append(after, w.due.Sub(written))
		p.Annotations[names.Verdict], h = w.verdict.String(), h.after(w, w.due)
	}
	assert.Equal(t, []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second}, after)
}

func TestMessagesAreCoalescedButAReleaseIsNot(t *testing.T) {
	p, h := &pod{}, history{lastWrite: time.Unix(1000, 0), messages: 50}
	message := plan(p, goal{verdict: verdict.Verdict{State: verdict.Waiting}, condition: unmet(reasonWaiting, "news")}, h)
	assert.Equal(t, informative, message.priority)
	assert.Equal(t, h.lastWrite.Add(lastMessageGap), message.due)

	release := plan(p, goal{verdict: verdict.Verdict{State: verdict.Ready}}, h)
	assert.Equal(t, urgent, release.priority)
	assert.Zero(t, release.due)
}
