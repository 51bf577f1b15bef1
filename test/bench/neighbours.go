package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/fixture"
	"ready.io/readygate/test/webhooks"
)

// bystander has the times of a namespace that has nothing to do with a disturbance.
type bystander struct{ release, creation []float64 }

// neighbours times one namespace while the controller's writes to another hang, or never end.
func (r *run) neighbours(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	silent, err := r.silentServer(ctx)
	if err != nil {
		return err
	}
	compare := func(group string, disturb func(context.Context, *fixture.Namespace) error) error {
		other, err := r.NewNamespace(ctx)
		if err != nil {
			return err
		}
		quiet, err := r.standBy(ctx, n)
		if err != nil {
			return err
		}
		disturbing, stop := context.WithCancel(ctx)
		defer stop()
		if err := disturb(disturbing, other); err != nil {
			return err
		}
		beside, err := r.standBy(ctx, n)
		if stop(); err != nil {
			return err
		}
		r.AddRatio(group+": another namespace's release, against quiet", beside.release, quiet.release, report.AtMost(2))
		r.AddRatio(group+": creating an unrelated pod, the same", beside.creation, quiet.creation, nil)
		r.AddSeries(group, "release when quiet", "ms", quiet.release)
		r.AddSeries(group, "release beside it", "ms", beside.release)
		return errors.Join(r.removeClusterWide(ctx, other, validatingWebhooks), r.removePods(ctx, other.Name), r.awaitCalm(ctx))
	}
	for _, size := range r.bothSizes(60) {
		if err := compare(fmt.Sprintf("Hung webhook, %d pods", size), func(ctx context.Context, in *fixture.Namespace) error {
			return r.hangReleases(ctx, in, size, silent)
		}); err != nil {
			return err
		}
	}
	for _, size := range r.bothSizes(1000) {
		if err := compare(fmt.Sprintf("Changing message, %s pods", thousands(size)), func(ctx context.Context, in *fixture.Namespace) error {
			return r.changeMessages(ctx, in, size)
		}); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) standBy(ctx context.Context, n *fixture.Namespace) (b bystander, err error) {
	for range r.scaled(40) {
		if err := r.timeVerdict(ctx, n, lateKey, &b.release); err != nil {
			return b, err
		}
		took, err := r.timeCreation(ctx, n.Name, r.unscheduled("unrelated", nil), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if b.creation = append(b.creation, took); err != nil {
			return b, err
		}
	}
	return b, nil
}

// hangReleases returns once pods may go, and the lifting of their scheduling gates waits for a webhook that says nothing.
func (r *run) hangReleases(ctx context.Context, n *fixture.Namespace, size int, silent admissionv1.WebhookClientConfig) error {
	hook := webhooks.Hook{Name: "hangs." + n.Group(), To: silent, Rule: webhooks.On("pods", admissionv1.Update), Namespace: n.Name}
	if err := n.Create(ctx, hook.Validating(n.Name)); err != nil {
		return err
	}
	c, err := r.gather(ctx, n, size)
	if err == nil {
		err = errors.Join(c.free(), pause(ctx, time.Second))
	}
	if err == nil && len(r.pods.matching(n.Name, sighting.released)) > 0 {
		return errors.New("the webhook did not hang")
	}
	return err
}

// changeMessages has pods wait on a count, which grows every second until ctx ends.
func (r *run) changeMessages(ctx context.Context, n *fixture.Namespace, size int) error {
	addWorker := func(i int) error {
		worker := r.unscheduled(fmt.Sprint("worker-", i), nil)
		worker.Labels = map[string]string{"role": "worker"}
		return n.Create(ctx, worker)
	}
	if err := errors.Join(addWorker(0), r.createPods(ctx, n.Name, size, func(i int) *corev1.Pod {
		return r.unscheduled(fmt.Sprint("pod-", i), fixture.Requires("pod:role=worker", scheduling))
	})); err != nil {
		return err
	}
	if _, err := r.pods.awaitCount(ctx, n.Name, size, sighting.waiting); err != nil {
		return err
	}
	if err := errors.Join(r.awaitCalm(ctx), addWorker(1)); err != nil {
		return err
	}
	go func() {
		for i := 2; pause(ctx, time.Second) == nil && addWorker(i) == nil; {
			i++
		}
	}()
	return nil
}
