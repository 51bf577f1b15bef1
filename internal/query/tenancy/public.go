package tenancy

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// canBePublic is true of the questions that the label opens. A selector or a test would let a pod guess at labels and values.
func canBePublic(t gates.Target) bool {
	open := []requires.Kind{requires.Namespace, requires.Helm, requires.Deployment, requires.StatefulSet, requires.DaemonSet, requires.Job}
	return t.Object.Namespace != "" && t.Selector == "" && slices.Contains(open, kinds.AsOwnKind(t).Kind)
}

// byLabel returns a part that leads to public while the namespace has the label, and to private while it has not.
// It marks the facts of public, so that Tell withholds their words.
func byLabel(namespace string, public, private part.Part) part.Part {
	return part.Part{
		Key: part.KeyOf("by label", namespace, public.Key, private.Key),
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			var found metav1.PartialObjectMetadata
			_, err := gates.Get(ctx, reader, gates.Namespaces.Ref("", namespace), &found)
			own := gates.Holds()
			own.Public, own.Transient = names.Public.In(found.Labels), err != nil
			if own.Public {
				return own, []part.Part{public}
			}
			return own, []part.Part{private}
		},
		Join: func(own gates.Result, further []gates.Result) gates.Result {
			facts := further[0]
			facts.Public, facts.Transient = own.Public, facts.Transient || own.Transient
			return facts
		},
	}
}

// GuardRelease is Guard for helm:. All pods share the part of a public release, and of one of which nothing can be refused.
func (a Asker) GuardRelease(t gates.Target, release func(Members) part.Part) part.Part {
	if !a.IsPod() || a.AllowCrossNamespace && a.AllowSecrets {
		return release(Members{})
	}
	public := Members{asker: Asker{Rules: a.Rules}, publicNamespace: t.Object.Namespace}
	return byLabel(t.Object.Namespace, release(public), a.byRights(t, release(Members{asker: a})))
}

// Members decides which of the objects that a release's record names are read. The record is its author's text, and
// may name anything anywhere. The zero value reads them all.
type Members struct {
	asker           Asker
	publicNamespace string // of the release, if it is asked about as a public one
}

// runNothing has what charts commonly put in other namespaces, such as a RoleBinding in kube-system.
var runNothing = []gates.Resource{
	gates.Namespaces, gates.Roles, gates.RoleBindings, gates.ServiceAccounts, gates.ConfigMaps, gates.Secrets, gates.Services,
}

// Guard returns a part that leads to next if the object may be read.
func (m Members) Guard(t gates.Target, next part.Part) part.Part {
	if m.publicNamespace == "" {
		return m.asker.byRights(t, next)
	}
	resource, namespace := t.Object.Resource, t.Object.Namespace
	if resource.Is(gates.Namespaces) {
		namespace = t.Object.Name
	} else if !resource.Namespaced {
		return next
	}
	unread := part.Constant(gates.Waits(reasons.CrossNamespaceNotAllowed, "%s is outside the release's namespace", t.Object))
	if slices.ContainsFunc(runNothing, resource.Is) {
		unread = part.Leaf(part.KeyOf("outside the release's namespace"), "", func(context.Context, gates.Reader) gates.Result {
			return gates.Holds().Intended("is outside the release's namespace")
		})
	}
	switch {
	case namespace == m.publicNamespace:
		return next
	case resource.Is(gates.Secrets):
		return unread
	case m.asker.AllowCrossNamespace:
		return next
	case namespace == "": // a list of all namespaces
		return unread
	}
	return byLabel(namespace, next, unread)
}
