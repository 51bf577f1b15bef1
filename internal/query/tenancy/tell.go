package tenancy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// Tell is the one place that decides what an asker learns of a blocker. It returns a blocker that has only a reason,
// a message and a hint. The asker has been admitted to the target, or else the blocker is the refusal.
// If the injector lacks a right, the hint also grants those that it lacks for the set's other objects.
func (a Asker) Tell(asked gates.Target, b gates.Blocker, alsoDenied ...gates.Permission) gates.Blocker {
	if b.Public {
		b = withoutWords(asked, b)
	}
	told := gates.Blocker{Reason: b.Reason, Message: b.Message, Hint: b.Hint}
	if a.mayRead(asked, b.Object) {
		told.Message += inBrackets(gates.JoinNonEmpty(": ", b.Code, b.Detail))
		told.Hint = cmp.Or(b.DetailedHint, b.Hint)
	} else {
		told.Message += inBrackets(b.Code)
	}
	if b.Cause != nil && a.seesInto(b.Cause.Object.Namespace) {
		told.Message += "; " + b.Cause.Message
		told.Hint = cmp.Or(b.Cause.Hint, told.Hint)
		if !a.IsPod() { // no rule has confirmed a pod's right to read other pods
			told.Message += inBrackets(b.Cause.Detail)
		}
	}
	if b.NearMiss != "" && a.mayKnowNames(asked, b.Object) {
		told.Hint = fmt.Sprintf("Did you mean %s? %s", b.NearMiss, told.Hint)
	}
	if b.Denied != nil && a.IsPod() {
		told.Message = strings.Replace(told.Message, "you may not", "the injector may not", 1)
		told.Hint = "An administrator can grant it: " + a.Grant.forTarget(asked, append([]gates.Permission{*b.Denied}, alsoDenied...))
	}
	if asked.Kind == requires.Helm && IsRefusal(b.Reason) && !b.Public {
		told.Hint = a.publish(asked) // a grant for one of its objects would only lead to the next refusal
	}
	return told
}

// withoutWords keeps a blocker's reason, and adds only what the pod itself has written and the resource that the injector may not read.
func withoutWords(asked gates.Target, b gates.Blocker) gates.Blocker {
	requirement := kinds.Spell(asked)
	if asked.Kind == requires.Namespace {
		requirement = "namespace:" + asked.Object.Namespace
	}
	details := gates.Command("kubectl", "ready", "wait", requirement, "--timeout=0")
	bare := gates.Blocker{Public: true, Reason: b.Reason, Message: "only the reason is shown, because this pod may not read that namespace", Hint: "Someone who may read that namespace can see more: " + details}
	switch {
	case b.Denied != nil:
		bare.Denied = &gates.Permission{Verb: b.Denied.Verb, Resource: b.Denied.Resource, Subresource: b.Denied.Subresource, Path: b.Denied.Path}
		bare.Message = "the injector may not read " + cmp.Or(bare.Denied.Path, bare.Denied.Subject())
	case IsRefusal(b.Reason):
		bare.Message = "the release runs something in another namespace, which is not public"
		bare.Hint = "An administrator can give that namespace the label " + names.Public.String() + " too, and find it with: " +
			gates.Command("helm", "-n", asked.Object.Namespace, "status", asked.Object.Name, "-o", "yaml") + " | grep namespace:"
	}
	return bare
}

// mayRead is true of a pod only if an access review has shown that its account could read the object for itself.
func (a Asker) mayRead(asked gates.Target, object gates.Ref) bool {
	switch {
	case !a.IsPod():
		return true
	case object == gates.Ref{}, asked.Kind == requires.Helm && object.Resource.Is(gates.Services):
		return false
	case asked.Kind == requires.Helm || asked.Kind == requires.Namespace:
		// Their objects are admitted as the kinds that they are, and some of those need no review.
		asked = kinds.AsOwnKind(gates.Target{Requirement: requires.Requirement{Kind: requires.Object}, Object: object})
	case asked.Object.Name == requires.Every:
		object.Namespace, object.Name = asked.Object.Namespace, requires.Every
	}
	asked.Object = object.Resource.Ref(object.Namespace, object.Name)
	return len(a.rightsFor(asked)) > 0
}

// seesInto says whether the asker could ask about any object of a namespace.
func (a Asker) seesInto(namespace string) bool {
	return !a.IsPod() || a.AllowCrossNamespace || namespace == a.Account.Namespace
}

// mayKnowNames says whether the asker may learn what is beside an object that is missing.
func (a Asker) mayKnowNames(asked gates.Target, missing gates.Ref) bool {
	switch {
	case !a.IsPod(), slices.Contains([]requires.Kind{requires.CRD, requires.Webhook, requires.Helm}, asked.Kind):
		return true // it may ask about every one of them
	case missing.Resource.Is(gates.Secrets):
		return false
	}
	return a.seesInto(missing.Namespace)
}

func inBrackets(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
