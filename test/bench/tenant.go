package main

import (
	"context"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// tenant times one namespace's verdicts with and without another's hundreds of slow and hopeless requirements.
func (r *run) tenant(ctx context.Context) error {
	victim, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	noisy, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	slow, err := r.hangingWebhooks(ctx, noisy, r.scaled(250))
	if err != nil {
		return err
	}
	hopeless, err := r.deniedPermissions(ctx, noisy, r.scaled(250))
	if err != nil {
		return err
	}
	noise := append(slow, hopeless...)

	var quiet, beside tenantTimes
	sample := func(times *tenantTimes) error {
		for range r.scaled(50) {
			if err := r.interleave(
				func() error { return r.timeVerdict(ctx, victim, lateKey, &times.key) },
				func() error { return r.timeVerdict(ctx, victim, latePermission, &times.permission) },
			); err != nil {
				return err
			}
		}
		return r.timeHandshakes(ctx, min(r.scaled(handshakesAtOnce), handshakesAtOnce), &times.handshake)
	}
	for range 2 {
		if err := sample(&quiet); err != nil {
			return err
		}
		if err := r.holdEach(ctx, noisy, noise); err != nil {
			return err
		}
		if err := sample(&beside); err != nil {
			return err
		}
		if hung := len(r.pods.matching(noisy.Name, heldByHandshake)); hung != len(slow) {
			return fmt.Errorf("%d pods are held by a handshake that hangs, not %d", hung, len(slow))
		}
		if err := r.removePods(ctx, noisy.Name); err != nil {
			return err
		}
	}
	compare := func(kind string, beside, quiet []float64, target float64) {
		r.Add(fmt.Sprintf("%s: p99 beside %d such requirements", kind, len(noise)), stats.P99(beside), "ms", report.AtMost(target))
		r.AddRatio(kind+": median against a quiet cluster", beside, quiet, nil)
		r.AddSeries(kind, "quiet", "ms", quiet)
		r.AddSeries(kind, "beside the noisy tenant", "ms", beside)
	}
	compare("`configmap:`", beside.key, quiet.key, watchedTarget)
	compare("`rbac: can=`", beside.permission, quiet.permission, polledTarget)
	compare("`webhook:`", beside.handshake, quiet.handshake, polledTarget)
	return nil
}

type tenantTimes struct{ key, permission, handshake []float64 }

func heldByHandshake(s sighting) bool {
	return strings.Contains(s.Annotations[names.Verdict], "HandshakeTimedOut")
}

// holdEach returns once one pod waits for each requirement.
func (r *run) holdEach(ctx context.Context, n *fixture.Namespace, requirements []string) error {
	err := r.createPods(ctx, n.Name, len(requirements), func(i int) *corev1.Pod {
		return r.unscheduled(fmt.Sprint("distinct-", i), fixture.Requires(requirements[i], scheduling))
	})
	if err == nil {
		_, err = r.pods.awaitCount(ctx, n.Name, len(requirements), sighting.waiting)
	}
	return err
}

// deniedPermissions returns distinct requirements that only access reviews can answer.
func (r *run) deniedPermissions(ctx context.Context, n *fixture.Namespace, count int) ([]string, error) {
	requirements := make([]string, count)
	return requirements, inParallel(ctx, count, 8, func(ctx context.Context, i int) (err error) {
		requirements[i], _, err = latePermission(ctx, n, fmt.Sprint("denied-", i))
		return err
	})
}

// hangingWebhooks returns distinct requirements whose handshakes all time out.
func (r *run) hangingWebhooks(ctx context.Context, n *fixture.Namespace, count int) (requirements []string, err error) {
	silent, err := r.silentServer(ctx)
	if err != nil {
		return nil, err
	}
	for i := range count {
		name := fmt.Sprintf("hook-%d.%s", i, n.Group())
		requirements = append(requirements, "webhook:"+name)
		if err := n.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Webhooks: []admissionv1.ValidatingWebhook{{
				Name:         name,
				ClientConfig: silent,
				Rules: []admissionv1.RuleWithOperations{{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIGroups: []string{n.Group()}, APIVersions: []string{"v1"}, Resources: []string{"widgets"}},
				}},
				SideEffects:             new(admissionv1.SideEffectClassNone),
				AdmissionReviewVersions: []string{"v1"},
			}},
		}); err != nil {
			return nil, err
		}
	}
	return requirements, nil
}

// silentServer starts a webhook server that accepts connections and never answers.
func (r *run) silentServer(ctx context.Context) (to admissionv1.WebhookClientConfig, err error) {
	home, err := r.NewNamespace(ctx)
	if err != nil {
		return to, err
	}
	pod := r.Pod("silent", nil, "stall")
	if err := home.Create(ctx, pod); err != nil {
		return to, err
	}
	server, err := r.pods.await(ctx, pod, sighting.started)
	if err != nil {
		return to, err
	}
	_, err = home.AwaitLog(ctx, pod.Name, fixture.App, "listening")
	return admissionv1.WebhookClientConfig{URL: new("https://" + server.Status.PodIP + ":8080"), CABundle: r.Config.CAData}, err
}
