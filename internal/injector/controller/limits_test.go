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

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/engine"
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

// leadWith starts a term with no pods, and room to keep so many requirements.
func leadWith(t *testing.T, requirements int) {
	resign()
	for _, p := range must(server.Clientset.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})).Items {
		require.NoError(t, server.Client.Delete(t.Context(), &p, client.GracePeriodSeconds(0)))
	}
	memory := budget.New(budget.Limits{Kept: requirements * 2 * engine.RequirementBytes, Shared: 8 << 20, Alone: 32 << 20})
	lead(memory)
	t.Cleanup(func() {
		resign()
		assert.Empty(t, memory.Owners(), "reservations outlive the term")
		lead(nil)
	})
}

func TestPodsPastTheLimitAreCheckedInTurn(t *testing.T) {
	leadWith(t, 3)
	first := newSubject(t, "configmap:a configmap:b configmap:c", scheduling)
	first.until("held", blockedBy("configmap:a", "configmap:b", "configmap:c"))

	// The first never leaves, and none of these fits beside it.
	late := newSubject(t, "configmap:a configmap:b", scheduling)
	late.until("held", blockedBy("configmap:a", "configmap:b"))
	impatient := newSubject(t, "configmap:a configmap:b", scheduling, annotated(names.Timeout, "1s"))
	assert.Equal(t, corev1.PodFailed, impatient.untilReason(podstate.ReasonTimedOut).Phase)
	require.Eventually(t, func() bool { return valueOf(t, metrics.overLimit) == 1 }, patience, tick)
	late.provide("a")
	late.until("still held", blockedBy("configmap:b"))
	late.provide("b")
	late.until("lifted", lifted)

	careful := newSubject(t, "configmap:a configmap:b", scheduling, annotated(names.StableFor, "2s"))
	careful.provide("a")
	careful.provide("b")
	careful.untilReason(podstate.ReasonStabilising)
	careful.until("lifted", lifted)

	last := newSubject(t, "configmap:a configmap:b", scheduling)
	last.until("held", blockedBy("configmap:a", "configmap:b"))
	require.NoError(t, server.Client.Delete(t.Context(), first.get()))
	require.Eventually(t, func() bool { return valueOf(t, metrics.overLimit) == 0 }, patience, tick, "it is followed once there is room")
	last.provide("a")
	last.provide("b")
	last.until("lifted", lifted)
}

func TestASetThatDoesNotFitItsShareIsCheckedInTurn(t *testing.T) {
	leadWith(t, 5) // 70 KiB, of which one namespace may keep 52
	waiter := newSubject(t, "object:configmaps/* min=61", scheduling)
	for i := range 60 {
		waiter.provide(fmt.Sprint("a", i))
	}
	require.Eventually(t, func() bool { return valueOf(t, metrics.overLimit) == 1 }, patience, tick)
	assert.True(t, podstate.Of(waiter.get()).SchedulingGated)
	waiter.provide("last")
	waiter.until("lifted", lifted)
}
