package controller

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Metrics outlive a term of leadership. No label value comes from a user's text.
type Metrics struct {
	waiting     *prometheus.GaugeVec
	blockers    *prometheus.GaugeVec
	waits       *prometheus.HistogramVec
	evaluations *prometheus.CounterVec
	unseated    prometheus.Gauge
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
		unseated: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "readygate_pods_over_limit", Help: "Pending pods that are not being checked, because the injector is at its limit.",
		}),
	}
	r.MustRegister(m.waiting, m.blockers, m.waits, m.evaluations, m.unseated)
	m.waiting.WithLabelValues(podstate.ModeInit)
	m.waiting.WithLabelValues(podstate.ModeScheduling)
	return m
}

func (m *Metrics) countEvaluation(kind requires.Kind) {
	m.evaluations.WithLabelValues(string(kind)).Inc()
}

// tally is one pod's share of the gauges.
type tally struct {
	mode     string // empty unless it waits
	blockers []blocker
}

type blocker struct{ kind, reason string }

func tallyOf(p *podstate.Pod, n needs, results map[string]gates.Result) (t tally) {
	if !p.Waiting() {
		return t
	}
	t.mode = p.Mode()
	if t.mode == podstate.ModeInit && p.Verdict().State == verdict.Ready {
		for _, check := range p.Gate.Args.Checks {
			t.blockers = append(t.blockers, blocker{string(check.Kind), verdict.ReasonInPodCheck})
		}
		return t
	}
	if len(n.problems) > 0 {
		t.blockers = append(t.blockers, blocker{"annotation", podstate.ReasonInvalid})
	}
	for _, r := range n.spec.Requirements {
		if result := results[r.String()]; result.State != "" && result.State != gates.Ready {
			t.blockers = append(t.blockers, blocker{string(r.Kind), result.Reason})
		}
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
