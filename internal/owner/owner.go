// Package owner finds a pod's controller and workload from its labels and owner references. It does no I/O.
package owner

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// The built-in kinds that lead from a pod to its workload.
var (
	Deployment  = schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}
	ReplicaSet  = schema.GroupKind{Group: appsv1.GroupName, Kind: "ReplicaSet"}
	StatefulSet = schema.GroupKind{Group: appsv1.GroupName, Kind: "StatefulSet"}
	DaemonSet   = schema.GroupKind{Group: appsv1.GroupName, Kind: "DaemonSet"}
	Job         = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}
)

// Ref names an owner. The zero value means that there is none.
type Ref struct {
	schema.GroupKind
	Name string
	UID  types.UID // empty for a Deployment, to which a pod has no reference
}

// Controller returns the owner that manages an object. Other owners only take part in garbage collection.
func Controller(owners []metav1.OwnerReference) Ref {
	found := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: owners})
	if found == nil {
		return Ref{}
	}
	return Ref{schema.FromAPIVersionAndKind(found.APIVersion, found.Kind).GroupKind(), found.Name, found.UID}
}

// Workload returns a pod's Deployment, StatefulSet, DaemonSet or Job.
func Workload(labels map[string]string, owners []metav1.OwnerReference) Ref {
	controller := Controller(owners)
	switch controller.GroupKind {
	case StatefulSet, DaemonSet, Job:
		return controller
	case ReplicaSet:
		// A Deployment names its ReplicaSets after itself and the pod template's hash.
		if name, ok := strings.CutSuffix(controller.Name, "-"+labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			return Ref{GroupKind: Deployment, Name: name}
		}
	}
	return Ref{}
}
