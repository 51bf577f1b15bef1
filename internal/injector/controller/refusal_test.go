package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/webhooks"
)

func TestARefusedReleaseIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))

	meta := metav1.ObjectMeta{Name: "frozen-pods"}
	require.NoError(t, server.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
				ResourceRules:     []admissionv1.NamedRuleWithOperations{{RuleWithOperations: webhooks.On("pods", admissionv1.Update)}},
			},
			Validations: []admissionv1.Validation{{Expression: "false", Message: "pods are frozen"}},
		},
	}))
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	require.NoError(t, server.Client.Create(t.Context(), binding))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, server.Client.Update(t.Context(), s.get(), client.DryRunAll), "frozen")
	}, patience, tick)

	s.provide("a")
	s.untilEvent("Warning", "UpdateRefused", "pods are frozen")
	p := s.untilReason(podstate.ReasonRefused)
	assert.True(t, p.SchedulingGated)
	assert.Equal(t, corev1.ConditionFalse, p.Condition.Status)
	require.NoError(t, server.Client.Delete(t.Context(), binding))
	s.until("lifted", func(p *podstate.Pod) bool { return !p.SchedulingGated && p.Condition.Reason == podstate.ReasonReady })
}
