package v1alpha1

import (
	"crypto/sha256"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// OwnerLabel has the UID of a record's owner.
	OwnerLabel = "ready.io/owner"
	// MaxTemplates is several times the ten revisions that Helm and a Deployment keep.
	MaxTemplates = 64
)

// ReadyRecord says that a Job has completed, or a requirement with once=true has held, for the workload that owns the record.
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Owner,type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name=Requirement,type=string,JSONPath=`.spec.requirement`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type ReadyRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              ReadyRecordSpec `json:"spec"`
}

// ReadyRecordSpec is what has held.
type ReadyRecordSpec struct {
	// Requirement is in its canonical spelling.
	Requirement string `json:"requirement"`
	// Image is that of the workload's app, in a record of a requirement with image=same that lists no templates.
	Image string `json:"image,omitempty"`
	// Templates are the workload's pod templates for which the Job has run, oldest first.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	Templates []RecordedTemplate `json:"templates,omitempty"`
}

// RecordedTemplate is a pod template, with the Job that ran for it.
type RecordedTemplate struct {
	// Digest identifies the template.
	Digest string `json:"digest"`
	// Deployed is when the template was last written to the workload.
	Deployed metav1.Time `json:"deployed"`
	// Image is the app's image, which the Job ran too, if the requirement has image=same.
	Image string `json:"image,omitempty"`
	// Job is empty if a person accepted the template.
	Job JobRun `json:"job,omitempty,omitzero"`
}

// JobRun is what is kept of a Job.
type JobRun struct {
	// Name is the Job's.
	Name string `json:"name,omitempty"`
	// UID is the Job's.
	UID types.UID `json:"uid,omitempty"`
	// Created is missing if only an Event told of the Job. Its hooks and release are then unknown.
	Created metav1.Time `json:"created,omitempty,omitzero"`
	// Ended is when the Job completed or failed.
	Ended metav1.Time `json:"ended,omitempty,omitzero"`
	// Failed is recorded only under on-failure=start.
	Failed bool `json:"failed,omitempty"`
	// HelmEvents are those for which Helm runs the Job as a hook.
	// +listType=atomic
	HelmEvents []string `json:"helmEvents,omitempty"`
	// ArgoPhases are those in which Argo CD runs the Job as a hook.
	// +listType=atomic
	ArgoPhases []string `json:"argoPhases,omitempty"`
	// Release is the Helm release that has the Job as an ordinary object.
	Release string `json:"release,omitempty"`
	// Instance is the Job's label app.kubernetes.io/instance.
	Instance string `json:"instance,omitempty"`
}

// NewRecord returns the one record there can be for an owner and a requirement. Its name has nothing of the owner's UID,
// so a workload that is created again finds it.
func NewRecord(namespace string, owner metav1.OwnerReference, requirement string) *ReadyRecord {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return &ReadyRecord{
		TypeMeta: metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: "ReadyRecord"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       namespace,
			Name:            fmt.Sprintf("%.16x", sha256.Sum256([]byte(kind.String()+"\n"+owner.Name+"\n"+requirement))),
			Labels:          map[string]string{OwnerLabel: string(owner.UID)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}},
		},
		Spec: ReadyRecordSpec{Requirement: requirement},
	}
}

// Continues reports whether a stored record of the same name speaks for r's owner. One with no owner was orphaned or
// restored, and is adopted. One with another owner is of a deleted workload, and the garbage collector is about to remove it.
func (r *ReadyRecord) Continues(stored *ReadyRecord) bool {
	return len(stored.OwnerReferences) == 0 || stored.OwnerReferences[0].UID == r.OwnerReferences[0].UID
}

// MergedInto returns the stored record with r's owner and templates, and whether that changes it.
func (r *ReadyRecord) MergedInto(stored *ReadyRecord) (merged *ReadyRecord, changed bool) {
	merged = new(*stored)
	merged.OwnerReferences, merged.Labels = r.OwnerReferences, r.Labels
	changed = len(stored.OwnerReferences) == 0
	all := slices.Clone(stored.Spec.Templates)
	for _, t := range r.Spec.Templates {
		i := slices.IndexFunc(all, func(old RecordedTemplate) bool { return old.Digest == t.Digest && old.Image == t.Image })
		switch {
		case i < 0:
			all, changed = append(all, t), true
		case all[i].Job.Failed && !t.Job.Failed, all[i].Deployed.Before(&t.Deployed):
			all[i], changed = t, true
		}
	}
	merged.Spec.Templates = all[max(0, len(all)-MaxTemplates):]
	return merged, changed
}
