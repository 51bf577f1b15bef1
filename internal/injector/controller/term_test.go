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
	reason := waiting.untilReason(podstate.ReasonWaiting).Verdict.Items[0].Reason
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
	minRecountPeriod = tick
	lead(nil)

	waiting.until("lifted", lifted)
	started.untilReason(podstate.ReasonReady)
	unjudged.until("it is judged without its label", blockedBy("configmap:a"))
	ungated.untilEvent("Warning", "NotGated", "Recreate")
	counted := func(pods float64) {
		require.Eventually(t, func() bool { return valueOf(t, metrics.ungated) == pods }, patience, tick)
	}
	counted(1)
	late := create(t, pods.New(server.Namespace(t), "configmap:a"))
	counted(2)
	late.untilEvent("Warning", "NotGated", "Recreate")
	for _, s := range []subject{ungated, late} {
		require.NoError(t, server.Client.Delete(t.Context(), s.get()))
	}
	counted(0)
	repeated := missed.until("repeated", func(p *podstate.Pod) bool { return p.Verdict.Repeat > 0 })
	assert.Equal(t, verdict.Ready, repeated.Verdict.State)
	stabilising.untilReason(podstate.ReasonReady)
	assert.GreaterOrEqual(t, time.Since(took), 3*time.Second, "stable-for starts again")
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
	p.Verdict = verdict.Parse("ready\nwaiting  tcp:db:5432 [InPodCheck]")
	assert.Equal(t, []int64{2, 4, 8, 16, 32, 64, 124, 184}, reads())
}
