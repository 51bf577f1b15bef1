package controller

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
)

const (
	modeInit       = "init"
	modeScheduling = "scheduling"
)

// Metrics outlive a term of leadership. No label value comes from a user's text.
type Metrics struct {
	waiting     *prometheus.GaugeVec
	blockers    *prometheus.GaugeVec
	waits       *prometheus.HistogramVec
	evaluations *prometheus.CounterVec
}

// NewMetrics registers the controller's metrics.
func NewMetrics(r prometheus.Registerer) *Metrics {
	m := &Metrics{
		waiting: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "readygate_waiting_pods", Help: "Pods that are being held. Only the leader counts them.",
		}, []string{"mode"}),
		blockers: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "readygate_blockers", Help: "Unmet requirements of waiting pods, counted once per pod.",
		}, []string{"kind", "reason"}),
		waits: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "readygate_wait_seconds", Help: "Time from a pod's creation to its release, failure or time-out.",
			Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600},
		}, []string{"mode", "outcome"}),
		evaluations: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "readygate_evaluations_total", Help: "Live evaluations of distinct requirements.",
		}, []string{"kind"}),
	}
	r.MustRegister(m.waiting, m.blockers, m.waits, m.evaluations)
	m.waiting.WithLabelValues(modeInit)
	m.waiting.WithLabelValues(modeScheduling)
	return m
}

// tally is one pod's share of the gauges.
type tally struct {
	mode     string // empty unless it waits
	blockers []blocker
}

type blocker struct{ kind, reason string }

func tallyOf(p *pod, n needs, results []gates.Result) tally {
	t := tally{mode: modeOf(p)}
	if len(n.problems) > 0 {
		t.blockers = append(t.blockers, blocker{"annotation", itemInvalid})
	}
	for i, r := range n.evaluated() {
		if state := results[i].State; state != "" && state != gates.Ready {
			t.blockers = append(t.blockers, blocker{string(r.Kind), results[i].Reason})
		}
	}
	return t
}

func tallyOfInPodChecks(p *pod, stored verdict.Verdict) (t tally) {
	if p.held && p.DeletionTimestamp == nil {
		return tally{mode: modeScheduling} // its release has yet to go through
	}
	if p.gate == nil || p.gate.passed || p.DeletionTimestamp != nil || stored.ByHand() {
		return t
	}
	for _, check := range p.gate.args.Checks {
		t.mode, t.blockers = modeInit, append(t.blockers, blocker{string(check.Kind), itemInPod})
	}
	return t
}

func (m *Metrics) recount(counted *tally, now tally) {
	if counted.mode == now.mode && slices.Equal(counted.blockers, now.blockers) {
		return
	}
	m.add(now, 1)
	m.add(*counted, -1)
	*counted = now
}

func (m *Metrics) add(t tally, delta float64) {
	if t.mode != "" {
		m.waiting.WithLabelValues(t.mode).Add(delta)
	}
	for _, b := range t.blockers {
		m.blockers.WithLabelValues(b.kind, b.reason).Add(delta)
	}
}

func modeOf(p *pod) string {
	if p.held || p.gate == nil {
		return modeScheduling
	}
	return modeInit
}

// outcomeOf is empty while the pod waits, as it may do after a time-out or a failure.
func outcomeOf(p *pod) string {
	switch {
	case p.condition.status == corev1.ConditionTrue:
		return strings.ToLower(p.condition.reason)
	case p.condition.reason == reasonTimedOut && (p.ended() || strings.HasPrefix(p.condition.message, startedAnyway)):
		return "timed_out"
	case p.condition.reason == reasonFailed && (p.ended() || p.gate != nil && !p.held && !p.gate.args.KeepWaiting):
		return "failed"
	}
	return ""
}
