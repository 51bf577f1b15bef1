package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/internal/query/once"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Waiter is whoever asks. With no Pod it is a person or a script.
type Waiter struct {
	Namespace, Pod, Account, Node string
	Labels                        map[string]string
	Owners                        []metav1.OwnerReference
	App                           App
	// FromPolicies has the requirements that policies gave the pod, in their canonical spelling.
	FromPolicies []string
}

// App is what job: and once=true need to know of a pod that has no template to look at.
type App struct {
	UID     types.UID
	Created time.Time
	// Images has each container's, by its name, and under "" the default container's.
	Images map[string]string
}

// isOwn reports whether an object is the waiting pod, its controller or its workload.
func (w Waiter) isOwn(r gates.Ref) bool {
	if w.Pod == "" || r.Namespace != w.Namespace || r.Name == "" {
		return false
	}
	is := func(o owner.Ref) bool {
		return o.Name == r.Name && o.GroupKind == schema.GroupKind{Group: r.Resource.Group, Kind: r.Resource.Kind}
	}
	return r == gates.Pods.Ref(w.Namespace, w.Pod) || is(owner.Controller(w.Owners)) || is(owner.Workload(w.Labels, w.Owners)) || is(w.rollout())
}

// rollout returns the waiter's Argo Rollout, which names its ReplicaSets as a Deployment does.
func (w Waiter) rollout() owner.Ref {
	controller := owner.Controller(w.Owners)
	name, isNamedSo := strings.CutSuffix(controller.Name, "-"+w.Labels["rollouts-pod-template-hash"])
	if controller.GroupKind != owner.ReplicaSet || !isNamedSo {
		return owner.Ref{}
	}
	return owner.Ref{GroupKind: schema.GroupKind{Group: "argoproj.io", Kind: "Rollout"}, Name: name}
}

// isSibling reports whether a set's object is another pod of the waiter's workload.
func (w Waiter) isSibling(child *gates.Child) bool {
	if child.Owner.Name == "" || child.Object.Namespace != w.Namespace {
		return false
	}
	return child.Owner == cmp.Or(owner.Workload(w.Labels, w.Owners), owner.Controller(w.Owners))
}

// isAmong reports whether the waiting pod is one of those that must start to meet a need of an object.
func (w Waiter) isAmong(need gates.Need, of gates.Ref) bool {
	if w.Pod == "" || need.Pods == 0 || need.Namespace != w.Namespace {
		return false
	}
	if need.Selector != "" {
		// A chart often gives its Jobs' pods the labels of its server, but they serve no webhook or API.
		if owner.Controller(w.Owners).GroupKind == owner.Job && !of.Resource.Is(gates.Services) {
			return false
		}
		return w.matches(need.Selector)
	}
	return slices.ContainsFunc(append([]gates.Resource{gates.Pods}, gates.Workloads...), func(r gates.Resource) bool {
		return r.Kind == need.Kind && w.isOwn(r.Ref(need.Namespace, need.Name))
	})
}

func (w Waiter) matches(selector string) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(labels.Set(w.Labels))
}

// IsTarget reports whether a requirement with these needs is about the waiting pod itself.
func (w Waiter) IsTarget(needs []gates.Need) bool {
	return slices.ContainsFunc(needs, func(need gates.Need) bool {
		if need.Selector == "" {
			return w.isAmong(need, gates.Ref{})
		}
		// A chart often gives a Job and its server the same labels, and neither is the other's target.
		ofJob := owner.Controller(w.Owners).GroupKind == owner.Job
		return need.Pods != 0 && need.Namespace == w.Namespace && w.matches(need.Selector) && ofJob == (need.Kind == gates.Jobs.Kind)
	})
}

func (w Waiter) origin(r requires.Requirement) once.Origin {
	pod := metav1.ObjectMeta{
		Namespace: w.Namespace, Name: w.Pod, UID: w.App.UID, CreationTimestamp: metav1.NewTime(w.App.Created), Labels: w.Labels, OwnerReferences: w.Owners,
	}
	return once.OriginOf(&pod, w.App.Images[r.Container])
}

func selfDependency(own gates.Ref) gates.Result {
	return gates.Waits(reasons.SelfDependency, "%s cannot be ready before this pod starts", own).
		WithHint("Remove the requirement from this pod's template; a chart may have copied it there.")
}
