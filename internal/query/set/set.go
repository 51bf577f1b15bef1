// Package set finds the objects that a manifest, a Helm release, a namespace or a * stands for, and checks each.
// It reports them as the Children of a result. Whether they hold together depends on the waiter, and is for package query to say.
package set

import (
	"iter"
	"slices"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// maxSize bounds the objects of a manifest or a release, and the matches of "*".
const maxSize = 10000

// IsHook is the Idle of a Helm or Argo CD hook.
const IsHook = "is a hook"

// Input is what only a person or a script can give a set.
type Input struct {
	// Objects are those of a manifest, as JSON. Others are those of the wait's other manifests, which tell
	// which of its Services have a workload, and which accounts a binding.
	Objects, Others [][]byte
	// Tests take the place of the default readiness in a manifest or a release. Each is an object: whose name is ignored.
	Tests []requires.Requirement
}

// Objects visits the objects of a set, however they are grouped.
func Objects(set gates.Result) iter.Seq[*gates.Child] {
	return func(yield func(*gates.Child) bool) { visit(set.Children, yield) }
}

func visit(children []gates.Child, yield func(*gates.Child) bool) bool {
	for i := range children {
		child := &children[i]
		// A group that cannot be listed has no Children, and counts as one object.
		if child.Children == nil && !yield(child) || !visit(child.Children, yield) {
			return false
		}
	}
	return true
}

// join fills in the first children of a set's own result, each of which stands for one of its parts.
func join(own gates.Result, parts []gates.Result) gates.Result {
	own.Children = slices.Clone(own.Children)
	for i, result := range parts {
		child := &own.Children[i]
		object := child.Object
		child.Result, child.Object = result, object
	}
	return own
}

func tooMany(what string) gates.Result {
	return gates.Waits(reasons.TooManyObjects, "%s has more than %d objects", what, maxSize).WithHint("Split the requirement, for example by namespace or with a label selector.").ForGood()
}
