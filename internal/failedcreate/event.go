// Package failedcreate reads the Events in which a workload's controller says that a webhook refused its pod, and tells
// whether the workload still lacks pods.
package failedcreate

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

const (
	// Selector is the field selector that finds the Events.
	Selector = "reason=FailedCreate"

	maxName = 253
)

// The denial for on-missed=refuse begins with the requirement.
var missedHook = regexp.MustCompile(`^(webhook:.{1,400}?): `)

// Workload is an object whose controller creates pods.
type Workload struct {
	gates.Ref
	UID types.UID
}

// Cause is why a pod was refused. It is zero unless the refusal ends when a webhook works again.
type Cause struct {
	// Ours is true if one of readygate's hooks could not be called, or refused the pod.
	Ours bool
	// Requirement is the other webhook that must work, if there is one.
	Requirement string
}

// Failure is what one Event says.
type Failure struct {
	Workload Workload
	Cause    Cause
	At       time.Time
}

// Of reads an Event that Selector matches. It is false unless the Event is about a kind whose controller creates pods.
func Of(event *corev1.Event) (Failure, bool) {
	about := event.InvolvedObject
	owners := []gates.Resource{gates.ReplicaSets, gates.StatefulSets, gates.DaemonSets, gates.Jobs}
	i := slices.IndexFunc(owners, func(r gates.Resource) bool {
		return r.Kind == about.Kind && r.GroupVersion().String() == about.APIVersion
	})
	if i < 0 || about.Name == "" || max(len(about.Name), len(about.UID)) > maxName {
		return Failure{}, false
	}
	// An Event's author may write only in the Event's own namespace.
	workload := Workload{owners[i].Ref(event.Namespace, about.Name), about.UID}
	return Failure{workload, causeOf(event.Message), event.LastTimestamp.Time}, true
}

func causeOf(message string) Cause {
	refused, _ := refusal.ByWebhook(message)
	switch {
	case refused.CallFailed && slices.Contains([]string{names.PoliciesHook, names.PodsHook, names.MutationsHook}, refused.Hook):
		return Cause{Ours: true}
	case refused.CallFailed && len(refused.Hook) <= maxName:
		return Cause{Requirement: "webhook:" + refused.Hook}
	case refused.Hook == names.MutationsHook:
		if found := missedHook.FindStringSubmatch(refused.Cause); found != nil {
			return Cause{Ours: true, Requirement: strings.Clone(found[1])}
		}
	}
	return Cause{}
}
