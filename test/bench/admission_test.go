package bench

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// creationsPerSecond leaves time for a pod's verdict and Event before the next one comes.
const creationsPerSecond = 25

// admission times real pod creations with and without the annotation, while the controller writes their verdicts.
func (l *lab) admission() {
	n := l.namespace()
	tick := time.NewTicker(time.Second / creationsPerSecond)
	defer tick.Stop()
	create := func(annotations map[string]string, times *[]float64, init ...corev1.Container) func() {
		return func() {
			pod := l.unscheduled(l.newName(), annotations)
			pod.Spec.InitContainers = init
			<-tick.C
			began := time.Now()
			_, err := l.api.CoreV1().Pods(n.Name).Create(l.ctx, pod, metav1.CreateOptions{})
			*times = append(*times, milliseconds(time.Since(began)))
			l.must(err)
		}
	}

	var annotated, untouched, plain, warmUp []float64
	requirements := fixture.Requires("rbac:default-editor,crd:poddefaults,webhook:mresourceflavor.kb.io", initMode)
	for range 10 {
		create(requirements, &warmUp)()
	}
	// The API server sends this one for its name alone, and the webhook has no patch for it.
	namesake := corev1.Container{Name: names.Container, Image: l.WorkloadImage}
	for range scaled(1000) {
		l.interleave(create(requirements, &annotated), create(nil, &untouched, namesake), create(nil, &plain))
	}

	added := func(of func([]float64) float64) func(a, b []float64) float64 {
		return func(a, b []float64) float64 { return of(a) - of(b) }
	}
	l.AddComparison("Added to the median", annotated, plain, added(stats.Median), "ms", nil)
	l.AddComparison("Added to the p99", annotated, plain, added(stats.P99), "ms", report.AtMost(5))
	l.AddComparison("The floor, a call that changes nothing: median", untouched, plain, added(stats.Median), "ms", nil)
	l.AddComparison("The floor: p99", untouched, plain, added(stats.P99), "ms", nil)
	group := fmt.Sprintf("Creation, %d pods a second", creationsPerSecond)
	l.AddSeries(group, "annotated", "ms", annotated)
	l.AddSeries(group, "sent, but unchanged", "ms", untouched)
	l.AddSeries(group, "no annotation", "ms", plain)
}
