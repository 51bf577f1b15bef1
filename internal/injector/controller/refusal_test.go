package controller

import (
	"strings"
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

// refuseUpdates returns the binding that makes updates of the pod fail with a message.
func (s subject) refuseUpdates(message string) client.Object {
	t := s.t
	meta := metav1.ObjectMeta{Name: s.namespace}
	require.NoError(t, server.Client.Create(t.Context(), &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{
				NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
				ResourceRules:     []admissionv1.NamedRuleWithOperations{{RuleWithOperations: webhooks.On("pods", admissionv1.Update)}},
			},
			Validations: []admissionv1.Validation{{Expression: "false", Message: message}},
		},
	}))
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	require.NoError(t, server.Client.Create(t.Context(), binding))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, server.Client.Update(t.Context(), s.get(), client.DryRunAll), message)
	}, patience, tick)
	return binding
}

func TestARefusedReleaseIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))
	binding := s.refuseUpdates("pods are frozen")

	s.provide("a")
	s.untilEvent("Warning", "UpdateRefused", "pods are frozen")
	p := s.untilReason(podstate.ReasonRefused)
	assert.True(t, p.SchedulingGated)
	assert.Equal(t, corev1.ConditionFalse, p.Condition.Status)
	require.NoError(t, server.Client.Delete(t.Context(), binding))
	s.until("lifted", func(p *podstate.Pod) bool { return !p.SchedulingGated && p.Condition.Reason == podstate.ReasonReady })
}

// A policy stands in for OpenShift's admission plugin, in its words.
func TestARefusalByOpenShiftsConstraintsNamesTheRemedy(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling, annotated("openshift.io/scc", "anyuid"))
	s.until("held", blockedBy("configmap:a"))
	s.refuseUpdates("unable to validate against any security context constraint: [" +
		strings.Repeat(`provider "anyuid": Forbidden: not usable by user or serviceaccount, `, 70) + "]")

	s.provide("a")
	remedy := "oc adm policy add-scc-to-user anyuid -z default -n " + s.namespace
	assert.Contains(t, s.untilReason(podstate.ReasonRefused).Condition.Message, remedy)
	s.untilEvent("Warning", "UpdateRefused", remedy)
}
