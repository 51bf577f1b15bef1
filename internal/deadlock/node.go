// Package deadlock finds pods and workloads that wait for themselves or for each other.
//
// It judges only what it is given: a requirement that no node could satisfy is
// taken to be satisfied from elsewhere.
package deadlock

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/requires"
)

// Many stands for a number of replicas that is not known.
const Many = 1 << 20

// Node is a pod, a workload standing for all its pods, or a Service.
type Node struct {
	Kind, Namespace, Name string
	// Labels are the pods' labels.
	Labels map[string]string
	// Replicas is how many pods the node stands for.
	Replicas int
	// Requires is what the pods wait for; empty if they do not wait.
	Requires []requires.Requirement
	// StartsOnTimeout is set if the pods start anyway in the end.
	StartsOnTimeout bool

	// OwnerKind and OwnerName are a pod's Deployment, StatefulSet, DaemonSet or Job.
	OwnerKind, OwnerName string
	// Host is the node that a pod is bound to.
	Host string
	// JobLabels are the labels of a Job, or of a CronJob's Jobs.
	JobLabels map[string]string
	// Selector is a Service's selector.
	Selector map[string]string
}

// String is the node's kind and name, as in "Deployment shop/web".
func (n Node) String() string {
	if n.Namespace == "" {
		return n.Kind + " " + n.Name
	}
	return n.Kind + " " + n.Namespace + "/" + n.Name
}

// FromPod describes a pod. Pass Cycles the pods that do not wait as well, with
// waiting false: they may be what satisfies a requirement.
func FromPod(pod *corev1.Pod, waiting bool) Node {
	n := Node{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Host: pod.Spec.NodeName}
	if pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		n.Replicas = 1
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		n.OwnerKind, n.OwnerName = owner.Kind, owner.Name
		deployment, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		if owner.Kind == "ReplicaSet" && hashed {
			n.OwnerKind, n.OwnerName = "Deployment", deployment
		}
	}
	if !waiting {
		return n
	}
	// A pod whose annotations no longer parse waits for a person, not for a pod.
	if spec, err := requires.FromAnnotations(pod.Annotations); err == nil {
		n.Requires, n.StartsOnTimeout = spec.Requirements, spec.StartOnTimeout && spec.Timeout > 0
	}
	return n
}

// FromService describes a Service, through which service: requirements lead to pods.
func FromService(service *corev1.Service) Node {
	n := Node{Kind: "Service", Namespace: service.Namespace, Name: service.Name}
	// These two kinds do not depend on their pods having started.
	if !service.Spec.PublishNotReadyAddresses && service.Spec.Type != corev1.ServiceTypeExternalName {
		n.Selector = service.Spec.Selector
	}
	return n
}

// FromTemplate describes a workload by its pod template and what that requires.
// Its replicas are Many until the caller knows better.
func FromTemplate(kind, namespace, name string, podLabels map[string]string, spec requires.Spec) Node {
	return Node{
		Kind: kind, Namespace: namespace, Name: name, Labels: podLabels, Replicas: Many,
		Requires: spec.Requirements, StartsOnTimeout: spec.StartOnTimeout && spec.Timeout > 0,
	}
}
