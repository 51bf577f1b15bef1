package v1alpha1

import (
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/requires"
)

// OwnerLabel has the UID of a record's owner.
const OwnerLabel = "ready.io/owner"

// NewRecord returns the one record there can be for an owner and a spec. Stored records are found by its name.
func NewRecord(namespace string, owner metav1.OwnerReference, spec ReadyRecordSpec) *ReadyRecord {
	return &ReadyRecord{
		TypeMeta: metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: "ReadyRecord"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       namespace,
			Name:            fmt.Sprintf("%.16x", sha256.Sum256([]byte(string(owner.UID)+"\n"+requires.RecordKey(spec.Requirement)+"\n"+spec.Image))),
			Labels:          map[string]string{OwnerLabel: string(owner.UID)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID}},
		},
		Spec: spec,
	}
}
