package gates

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/requires"
)

// selfIn returns the name of the waiter's own pod or workload if the
// requirement names it, or if its selector must take it into account.
func selfIn(r requires.Requirement, w Waiter) string {
	own := w.own(kinds[r.Kind].target)
	switch {
	case r.Selector == "" && r.Name == own:
		return own
	case r.Selector != "" && r.Kind == requires.Job:
		// Only the Job's own labels, read later, can tell.
		return own
	case r.Selector != "" && r.All:
		// A waiting pod is never Ready, so it can spoil only min=all.
		if selector, err := labels.Parse(r.Selector); err == nil && selector.Matches(labels.Set(w.Labels)) {
			return own
		}
	}
	return ""
}

// ownIn returns what a set must leave out, since it cannot be ready before the waiter starts.
func (w Waiter) ownIn(r requires.Requirement) objectName {
	if r.Kind == requires.Pod || strings.HasPrefix(strings.ToLower(r.Resource), "po") {
		return objectName{pods.Kind, w.Namespace, w.Pod}
	}
	for _, resource := range workloadKinds {
		if name := w.own(resource); name != "" {
			return objectName{resource.Kind, w.Namespace, name}
		}
	}
	return objectName{}
}

// own names the object of a resource that the waiter is, or belongs to.
func (w Waiter) own(resource Resource) string {
	switch resource {
	case pods:
		return w.Pod
	case jobs, statefulSets, daemonSets:
		return w.controller(resource.Group, resource.Kind).Name
	case deployments:
		replicaSet := w.controller(resource.Group, replicaSets.Kind).Name
		if name, ok := strings.CutSuffix(replicaSet, "-"+w.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			return name
		}
	}
	return ""
}

func (w Waiter) controller(group, kind string) metav1.OwnerReference {
	for _, owner := range w.Owners {
		// A pod may also list an owner only to be collected with it.
		controls := owner.Controller != nil && *owner.Controller
		if controls && owner.Kind == kind && strings.HasPrefix(owner.APIVersion, group+"/") {
			return owner
		}
	}
	return metav1.OwnerReference{}
}

func (q Query) targetsSelf() bool {
	return q.self != "" && q.r.Selector == ""
}

// selectsOwnJob is true if the selector may match the waiter's own Job.
func (q Query) selectsOwnJob() bool {
	return q.self != "" && q.r.Selector != "" && q.r.Kind == requires.Job
}

func selfDependency(own ref) Result {
	return failed("SelfDependency", "%s cannot be ready before this pod starts", own).
		withHint("Remove the requirement from this pod's template; a chart may have copied it there.")
}
