package gates

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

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

// conditionForParents has a result for each parent of a Gateway API route, or each ancestor of a policy.
func (c *check) conditionForParents(object *unstructured.Unstructured) (parts []Result) {
	judge := func(p parent, entry fields) Result {
		name := "a parent"
		if c.mayQuote {
			name = quote(p.kind + " " + p.namespace + "/" + p.name)
		}
		return about("for "+name, c.conditionIn(entry, object))
	}
	var wanted, reported []parent
	for _, reference := range entriesOf(fieldsOf(object.Object["spec"])["parentRefs"]) {
		wanted = append(wanted, parentOf(reference, object.GetNamespace()))
	}
	status := fieldsOf(object.Object["status"])
	for _, entry := range entriesOf(status["parents"]) {
		p := parentOf(fieldsOf(entry["parentRef"]), object.GetNamespace())
		reported = append(reported, p)
		// Some controllers never remove the entry of a former parent.
		if part := judge(p, entry); part.Reason != reasonStaleStatus || len(wanted) == 0 || slices.ContainsFunc(wanted, p.overlaps) {
			parts = append(parts, part)
		}
	}
	for _, p := range wanted {
		if !slices.ContainsFunc(reported, p.overlaps) {
			parts = append(parts, judge(p, nil))
		}
	}
	for _, entry := range entriesOf(status["ancestors"]) {
		parts = append(parts, judge(parentOf(fieldsOf(entry["ancestorRef"]), object.GetNamespace()), entry))
	}
	return parts
}
