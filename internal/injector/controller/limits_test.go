package controller

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/webhooks"
)

func TestANamespaceWhoseWritesHangHoldsUpNoOther(t *testing.T) {
	hanging, mended := make(chan struct{}, 1000), make(chan struct{})
	hook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		hanging <- struct{}{}
		select {
		case <-mended:
		case <-r.Context().Done():
		}
	}))
	defer hook.Close()
	ns, workers := server.Namespace(t), plan.Lanes()[plan.Urgent].Workers
	var stuck []subject
	for i := range 2 * workers {
		stuck = append(stuck, create(t, injected(t, ns, "configmap:a", scheduling, func(p *corev1.Pod) { p.Name = fmt.Sprint("stuck-", i) })))
	}
	configuration := webhooks.Hook{
		Name: "hangs.example.com", Namespace: ns, Rule: webhooks.On("pods", admissionv1.Update),
		To: admissionv1.WebhookClientConfig{URL: &hook.URL, CABundle: pki.PEM(hook.Certificate())},
	}.Validating(ns)
	configuration.Webhooks[0].TimeoutSeconds, configuration.Webhooks[0].FailurePolicy = new(int32(30)), new(admissionv1.Ignore)
	require.NoError(t, server.Client.Create(t.Context(), configuration))
	require.Eventually(t, func() bool {
		go func() { _ = server.Client.Update(t.Context(), stuck[0].get(), client.DryRunAll) }()
		return len(hanging) > 0
	}, patience, time.Second/4)

	stuck[0].provide("a")
	require.Eventually(t, func() bool { return len(hanging) > workers/2 }, patience, tick)
	other := newSubject(t, "configmap:a", scheduling)
	other.provide("a")
	other.until("lifted", lifted)
	for _, s := range stuck {
		assert.True(t, podstate.Of(s.get()).SchedulingGated, "the other pod had to wait for a write to end")
	}
	close(mended)
	for _, s := range stuck {
		s.until("lifted", lifted)
	}
}

func TestPodsPastTheLimitSaySoTimeOutAndGetTheirTurn(t *testing.T) {
	resign()
	for _, p := range must(server.Clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})).Items {
		require.NoError(t, server.Client.Delete(t.Context(), &p, client.GracePeriodSeconds(0)))
	}
	lead(2)
	defer func() { resign(); lead(0) }()
	first := newSubject(t, "configmap:a configmap:b", scheduling)
	first.until("held", blockedBy("configmap:a", "configmap:b"))

	late := newSubject(t, "configmap:a", scheduling)
	late.provide("a")
	assert.Contains(t, late.untilReason(podstate.ReasonWaiting).Condition.Message, "allows for 2 requirements of pending pods at a time [TooManyRequirements]")
	impatient := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "1s"))
	assert.Equal(t, corev1.PodFailed, impatient.untilReason(podstate.ReasonTimedOut).Phase)
	require.Eventually(t, func() bool { return valueOf(t, metrics.overLimit) == 1 }, patience, tick)

	require.NoError(t, server.Client.Delete(t.Context(), first.get()))
	late.until("lifted", lifted)
}
