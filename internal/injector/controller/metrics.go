package controller

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/injector/controller/plan"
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
	overLimit   prometheus.Gauge
	ungated     prometheus.Gauge
}

// NewMetrics registers the controller's metrics.
func NewMetrics(r prometheus.Registerer) *Metrics {
	m := &Metrics{
		waiting: promauto.With(r).NewGaugeVec(prometheus.GaugeOpts{
			Name: "readygate_waiting_pods", Help: "Pods that are being held. Only the leader counts them.",
		}, []string{"mode"}),
		blockers: promauto.With(r).NewGaugeVec(prometheus.GaugeOpts{
			Name: "readygate_blockers", Help: "Unmet requirements of waiting pods, counted once per pod.",
		}, []string{"kind", "reason"}),
		waits: promauto.With(r).NewHistogramVec(prometheus.HistogramOpts{
			Name: "readygate_wait_seconds", Help: "Time from a pod's creation to its release, failure or time-out.",
			Buckets: []float64{1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600},
		}, []string{"mode", "outcome"}),
		evaluations: promauto.With(r).NewCounterVec(prometheus.CounterOpts{
			Name: "readygate_evaluations_total", Help: "Live evaluations of distinct requirements.",
		}, []string{"kind"}),
		overLimit: promauto.With(r).NewGauge(prometheus.GaugeOpts{
			Name: "readygate_pods_over_limit", Help: "Pending pods that are checked only in turn, because their namespace is past its share of the injector's memory.",
		}),
		ungated: promauto.With(r).NewGauge(prometheus.GaugeOpts{
			Name: "readygate_ungated_pods", Help: "Unfinished pods that have requirements but no gate. Only the leader counts them.",
		}),
	}
	m.waiting.WithLabelValues(podstate.ModeInit)
	m.waiting.WithLabelValues(podstate.ModeScheduling)
	return m
}

func (m *Metrics) countEvaluation(kind requires.Kind) {
	m.evaluations.WithLabelValues(string(kind)).Inc()
}

// gaugesOf returns the gauges that count a pod, once for each time that they count it.
func (m *Metrics) gaugesOf(p *podstate.Pod, all plan.Requirements, results map[string]gates.Result) []prometheus.Gauge {
	if !p.Waiting() {
		return nil
	}
	gauges := []prometheus.Gauge{m.waiting.WithLabelValues(p.Mode())}
	if p.Mode() == podstate.ModeInit && p.Verdict.State == verdict.Ready {
		for _, check := range p.Gate.Args.Checks {
			gauges = append(gauges, m.blockers.WithLabelValues(string(check.Kind), verdict.ReasonInPodCheck))
		}
		return gauges
	}
	if len(all.Problems) > 0 {
		gauges = append(gauges, m.blockers.WithLabelValues("annotation", podstate.ReasonInvalid))
	}
	for _, r := range all.Requirements {
		if result := results[r.String()]; result.State != "" && result.State != gates.Ready {
			gauges = append(gauges, m.blockers.WithLabelValues(string(r.Kind), result.Reason))
		}
	}
	return gauges
}

// countIn moves a pod from the gauges that counted it to these.
func (e *podEntry) countIn(gauges []prometheus.Gauge) {
	if slices.Equal(gauges, e.gauges) {
		return
	}
	for _, g := range gauges {
		g.Inc()
	}
	for _, g := range e.gauges {
		g.Dec()
	}
	e.gauges = gauges
}
