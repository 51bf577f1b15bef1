package main

import (
	"context"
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
func (r *run) admission(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	tick := time.NewTicker(time.Second / creationsPerSecond)
	defer tick.Stop()
	created := 0
	create := func(annotations map[string]string, times *[]float64, init ...corev1.Container) func() error {
		return func() error {
			created++
			pod := r.unscheduled(fmt.Sprint("pod-", created), annotations)
			pod.Spec.InitContainers = init
			<-tick.C
			took, err := r.timeCreation(ctx, n.Name, pod, metav1.CreateOptions{})
			*times = append(*times, took)
			return err
		}
	}
	repeat := func(rounds int, arms ...func() error) func() error {
		return func() error {
			for range rounds {
				if err := r.interleave(arms...); err != nil {
					return err
				}
			}
			return nil
		}
	}

	var annotated, untouched, plain, unused []float64
	requirements := fixture.Requires("rbac:default-editor,crd:poddefaults,webhook:mresourceflavor.kb.io", initMode)
	if err := repeat(10, create(requirements, &unused))(); err != nil {
		return err
	}
	others := r.scaled(100)
	callsForOthers, err := r.during(ctx, webhookCalls, repeat(others, create(nil, &unused)))
	if err != nil {
		return err
	}
	rounds := r.scaled(1000)
	// The API server sends this one for its name alone, and the webhook has no patch for it.
	namesake := corev1.Container{Name: names.Container, Image: r.WorkloadImage}
	calls, err := r.during(ctx, webhookCalls,
		repeat(rounds, create(requirements, &annotated), create(nil, &untouched, namesake), create(nil, &plain)))
	if err != nil {
		return err
	}
	inside, err := r.answerTime(ctx)
	if err != nil {
		return err
	}

	added := func(of func([]float64) float64) func(a, b []float64) float64 {
		return func(a, b []float64) float64 { return of(a) - of(b) }
	}
	r.AddComparison("Added to the median", annotated, plain, added(stats.Median), "ms", nil)
	r.AddComparison("Added to the p99", annotated, plain, added(stats.P99), "ms", report.AtMost(5))
	r.AddComparison("The floor, a call that changes nothing: median", untouched, plain, added(stats.Median), "ms", nil)
	r.AddComparison("The floor: p99", untouched, plain, added(stats.P99), "ms", nil)
	r.Add("Mean time in the injector's handler", inside, "ms", nil)
	r.Add("Webhook calls per pod that is sent", calls/float64(2*rounds), "", nil)
	r.Add(fmt.Sprintf("Webhook calls for %d other pods", others), callsForOthers, "", report.AtMost(0))
	group := fmt.Sprintf("Creation, %d pods a second", creationsPerSecond)
	r.AddSeries(group, "annotated", "ms", annotated)
	r.AddSeries(group, "sent, but unchanged", "ms", untouched)
	r.AddSeries(group, "no annotation", "ms", plain)
	return nil
}

func (l *lab) timeCreation(ctx context.Context, namespace string, pod *corev1.Pod, o metav1.CreateOptions) (float64, error) {
	began := time.Now()
	_, err := l.api.CoreV1().Pods(namespace).Create(ctx, pod, o)
	return milliseconds(time.Since(began)), err
}
