// Package deadlock finds waits that only the waiter's own start could end, directly or through others.
//
// What a requirement needs comes from the checks, and is looked up in a cluster or in manifests. The search judges
// only the nodes it is given: a need that none of them could meet is taken to be met from elsewhere.
package deadlock

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates/workload"
	"ready.io/readygate/pkg/requires"
)

// Many stands for a number of replicas that is not known.
const Many = 1 << 20

// Node is a pod, a workload standing for all its pods, or the mere existence of an object.
type Node struct {
	Kind, Namespace, Name string
	// Object is set if the node stands for the object, and not for any pods.
	Object bool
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
	// JobLabels are the labels of a Job, of a CronJob's Jobs, or of a pod's Job.
	JobLabels map[string]string
	// Queued is set for a Job that its queue has yet to admit.
	Queued bool
	// Stage is when an installer creates it. It is unknown in a cluster, where that has happened.
	Stage *Stage

	// listensEarly is set if something can listen on loopback before the gate has passed, and alone if there is one container.
	listensEarly, alone bool
	// unscheduledClaims are the volume claims of pods that wait without a node.
	unscheduledClaims []string
}

// String is the node's kind and name, as in "Deployment shop/web".
func (n Node) String() string {
	if n.Namespace == "" {
		return n.Kind + " " + n.Name
	}
	return n.Kind + " " + n.Namespace + "/" + n.Name
}

func (n *Node) isSiblingOf(other *Node) bool {
	return n.OwnerName != "" && n.OwnerName == other.OwnerName && n.OwnerKind == other.OwnerKind && n.Namespace == other.Namespace
}

func (n *Node) queue() string {
	return cmp.Or(n.JobLabels[workload.QueueLabel], n.Labels[workload.QueueLabel])
}

// FromPod describes a pod. Pass Cycles the pods that do not wait as well: they may be what meets a need.
func FromPod(pod *corev1.Pod) Node {
	// A pod whose annotations no longer parse waits for a person, not for a pod.
	var spec requires.Spec
	p := podstate.Of(pod)
	if p.Waiting() && !p.Verdict.ByHand() {
		spec, _ = p.Spec()
	}
	items := p.Verdict.Items
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r requires.Requirement) bool {
		return slices.Contains(items, verdict.Item{State: verdict.Ready, Requirement: r.Redacted()})
	})
	n := FromTemplate("Pod", pod.Namespace, pod.Name, pod.Labels, spec, &pod.Spec)
	n.StartsOnTimeout = n.StartsOnTimeout || p.Verdict.Started
	n.Host, n.Replicas, n.alone = pod.Spec.NodeName, 0, false // nothing more will be injected
	if p.DeletionTimestamp == nil && !p.Ended() {
		n.Replicas = 1
	}
	maker := cmp.Or(owner.Workload(pod.Labels, pod.OwnerReferences), owner.Controller(pod.OwnerReferences))
	n.OwnerKind, n.OwnerName = maker.Kind, maker.Name
	return n
}

// FromTemplate describes a workload by its pod template and what that requires.
// Its replicas are Many until the caller knows better.
func FromTemplate(kind, namespace, name string, podLabels map[string]string, spec requires.Spec, pod *corev1.PodSpec) Node {
	n := Node{
		Kind: kind, Namespace: namespace, Name: name, Labels: podLabels, Replicas: Many,
		Requires: spec.Requirements, StartsOnTimeout: spec.StartOnTimeout && spec.Timeout > 0,
		alone: len(pod.Containers) < 2,
		listensEarly: pod.HostNetwork || slices.ContainsFunc(pod.InitContainers, func(c corev1.Container) bool {
			return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
		}),
	}
	for _, volume := range pod.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && spec.Scheduling && pod.NodeName == "" {
			n.unscheduledClaims = append(n.unscheduledClaims, claim.ClaimName)
		}
	}
	return n
}
