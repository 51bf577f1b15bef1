package readiness

import (
	"cmp"
	"slices"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// The Gateway API allows 32. Each is compared with every entry of the status.
const maxParents = 128

// parent is a ParentReference of the Gateway API.
type parent struct{ kind, namespace, name, section, port string }

func parentOf(reference fields, namespace string) parent {
	return parent{
		kind: cmp.Or(text(reference["kind"]), "Gateway"), namespace: cmp.Or(text(reference["namespace"]), namespace),
		name: text(reference["name"]), section: text(reference["sectionName"]), port: text(reference["port"]),
	}
}

// overlaps allows for controllers that report on a whole Gateway, and for those that report on each listener.
func (p parent) overlaps(other parent) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	return p.kind == other.kind && p.namespace == other.namespace && p.name == other.name && agree(p.section, other.section) && agree(p.port, other.port)
}

// forEachParent judges the status for each parent of a Gateway API route, or each ancestor of a policy.
// The entry is nil for a parent that has not reported.
func (s *subject) forEachParent(judge func(entry fields) []Answer) (blockers []Answer, hasParents bool) {
	namespace := s.Object.GetNamespace()
	add := func(p parent, found []Answer) {
		hasParents = true
		for _, blocker := range found {
			blockers = append(blockers, blocker.about("a parent", p.kind+" "+p.namespace+"/"+p.name))
		}
	}
	references := entriesOf(s.spec["parentRefs"])
	if max(len(references), len(entriesOf(s.status["parents"]))) > maxParents {
		return []Answer{notYet(reasons.TooManyParents, "%s has more than %d parents", s, maxParents).withHint("List fewer parentRefs, or say when it is ready by adding cel=EXPRESSION to the requirement.")}, true
	}
	var wanted, reported []parent
	for _, reference := range references {
		wanted = append(wanted, parentOf(reference, namespace))
	}
	for _, entry := range entriesOf(s.status["parents"]) {
		p := parentOf(fieldsOf(entry["parentRef"]), namespace)
		found := judge(entry)
		// Some controllers never remove the entry of a former parent.
		if allOf(found).Reason != gates.ReasonStaleStatus || len(wanted) == 0 || slices.ContainsFunc(wanted, p.overlaps) {
			reported = append(reported, p)
			add(p, found)
		}
	}
	for i, p := range wanted {
		// A reference with no namespace leaves the controller to fill it in, so an entry that no other reference claims may be its own.
		fillsIn := func(entry parent) bool {
			inThatNamespace := p
			inThatNamespace.namespace = entry.namespace
			return references[i]["namespace"] == nil && inThatNamespace.overlaps(entry) && !slices.ContainsFunc(wanted, entry.overlaps)
		}
		if !slices.ContainsFunc(reported, p.overlaps) && !slices.ContainsFunc(reported, fillsIn) {
			add(p, judge(nil))
		}
	}
	for _, entry := range entriesOf(s.status["ancestors"]) {
		add(parentOf(fieldsOf(entry["ancestorRef"]), namespace), judge(entry))
	}
	return blockers, hasParents
}
