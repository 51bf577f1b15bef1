package applied

import (
	"fmt"
	"slices"
	"strings"
)

// These field managers apply manifests. What any other wrote, it wrote afterwards.
var (
	kubectlDeployers = []string{"kubectl-client-side-apply", "kubectl", "kubectl-create", "kubectl-replace", "before-first-apply"}
	otherDeployers   = []string{"helm", "helm-controller", "kustomize-controller", "argocd-controller"}
)

// manager is an entry of metadata.managedFields.
type manager struct {
	name, subresource string
	serverSide        bool
	// fields is a tree with the keys "f:FIELD", "k:{KEYS OF A LIST ITEM}", "v:VALUE", and "." for the node itself.
	fields object
}

func managersOf(live object) []manager {
	var managers []manager
	for _, item := range as[[]any](as[object](live["metadata"])["managedFields"]) {
		entry := as[object](item)
		managers = append(managers, manager{
			name: as[string](entry["manager"]), subresource: as[string](entry["subresource"]),
			serverSide: entry["operation"] == "Apply", fields: as[object](entry["fieldsV1"]),
		})
	}
	return managers
}

func (m manager) isDeployer() bool {
	return m.subresource == "" && (slices.Contains(kubectlDeployers, m.name) || slices.Contains(otherDeployers, m.name))
}

func (m manager) isPerson() bool { return m.subresource == "" && strings.HasPrefix(m.name, "kubectl-") }

// size is a rough measure of how much of the object itself a manager wrote.
func (m manager) size() int {
	if m.subresource != "" {
		return 0
	}
	return len(fmt.Sprint(m.fields))
}

// laterWriter finds who owns a field and does not apply manifests, such as an autoscaler or a CA injector.
// If no manager is known to apply manifests, the one that wrote most is taken to.
func (c *comparison) laterWriter(p path) (manager, bool) {
	others := slices.DeleteFunc(slices.Clone(c.managers), manager.isDeployer)
	if len(others) == len(c.managers) && len(others) > 0 {
		slices.SortStableFunc(others, func(a, b manager) int { return b.size() - a.size() })
		others = others[1:]
	}
	for _, m := range others {
		part := ownedPart(m.fields, c.live)
		for _, s := range p {
			if part != (owned{}) {
				part = s.in(part)
			}
		}
		if part != nil {
			return m, true
		}
	}
	return manager{}, false
}

// owned stands for a value that a manager owns whole.
type owned struct{}

// ownedPart returns the shape of what a tree of managed fields covers in a live value. Items keep their names.
func ownedPart(tree object, live any) any {
	if len(tree) == 0 {
		return owned{}
	}
	var items []any
	fields := object{}
	for key, below := range tree {
		switch kind, rest, _ := strings.Cut(key, ":"); kind {
		case "f":
			fields[rest] = ownedPart(as[object](below), as[object](live)[rest])
		case "k", "v":
			keys := decode([]byte(rest))
			i := slices.IndexFunc(as[[]any](live), func(item any) bool { return contains(nil, keys, item) })
			if i >= 0 {
				items = append(items, ownedItem(as[object](below), as[[]any](live)[i]))
			}
		}
	}
	if items != nil {
		return items
	}
	return fields
}

func ownedItem(tree object, live any) any {
	part := ownedPart(tree, live)
	if fields := as[object](part); fields != nil && nameOf(live) != "" {
		fields["name"] = nameOf(live)
	}
	return part
}
