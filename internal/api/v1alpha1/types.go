// Package v1alpha1 has readygate's custom resources. The chart's CRDs are generated from it.
// +groupName=ready.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The resources, and their group version.
var (
	GroupVersion    = schema.GroupVersion{Group: "ready.io", Version: "v1alpha1"}
	Policies        = GroupVersion.WithResource("readypolicies")
	ClusterPolicies = GroupVersion.WithResource("clusterreadypolicies")
	Records         = GroupVersion.WithResource("readyrecords")
)

// ReadyPolicy adds requirements to new pods of its namespace, which must have the label ready.io/policies=enabled.
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Requires,type=string,JSONPath=`.spec.requires`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ReadyPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ReadyPolicySpec `json:"spec"`
}

// ReadyPolicySpec says which pods wait, and for what. A pod's own annotations add to the requirements, and overrule the rest.
type ReadyPolicySpec struct {
	// PodSelector chooses the pods. An empty one chooses all.
	// +required
	PodSelector *metav1.LabelSelector `json:"podSelector"`
	// Requires lists requirements, written as in the annotation ready.io/requires.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Requires []string `json:"requires"`
	// Timeout is a duration, or seconds. 0 is for ever.
	Timeout *intstr.IntOrString `json:"timeout,omitempty"`
	// OnTimeout is fail or start.
	OnTimeout string `json:"onTimeout,omitempty"`
	// StableFor is how long all requirements must hold without a break: a duration, or seconds.
	StableFor *intstr.IntOrString `json:"stableFor,omitempty"`
	// Mode is init or scheduling.
	Mode string `json:"mode,omitempty"`
}

// ClusterReadyPolicy adds requirements to new pods of the namespaces that it selects, which must also have the label ready.io/policies=enabled.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Requires,type=string,JSONPath=`.spec.requires`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterReadyPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ClusterReadyPolicySpec `json:"spec"`
}

// ClusterReadyPolicySpec is that of a ReadyPolicy, for many namespaces. A namespace's own policies overrule its settings.
type ClusterReadyPolicySpec struct {
	// NamespaceSelector chooses among the namespaces that have the label ready.io/policies=enabled. An empty one chooses all of those.
	// +required
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	ReadyPolicySpec   `json:",inline"`
}
