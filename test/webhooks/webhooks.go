// Package webhooks describes admission webhook configurations of one hook, for tests.
package webhooks

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Hook fails closed and has no side effects.
type Hook struct {
	Name string
	To   admissionv1.WebhookClientConfig
	Rule admissionv1.RuleWithOperations
	// Namespace, if set, keeps the hook away from other tests.
	Namespace string
}

// On matches operations on a resource of the core group.
func On(resource string, operations ...admissionv1.OperationType) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}
}

// Mutating returns a mutating configuration of that name.
func (h Hook) Mutating(name string) *admissionv1.MutatingWebhookConfiguration {
	return &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: h.Name, ClientConfig: h.To, Rules: []admissionv1.RuleWithOperations{h.Rule}, NamespaceSelector: h.selector(),
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
}

// Validating returns a validating configuration of that name.
func (h Hook) Validating(name string) *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: h.Name, ClientConfig: h.To, Rules: []admissionv1.RuleWithOperations{h.Rule}, NamespaceSelector: h.selector(),
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
}

func (h Hook) selector() *metav1.LabelSelector {
	if h.Namespace == "" {
		return nil
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: h.Namespace}}
}
