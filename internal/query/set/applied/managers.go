package applied

import (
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
	// tree has the keys "f:FIELD", "k:{KEYS OF A LIST ITEM}", and "." for the node itself.
	tree object
}

func managersOf(live object) (managers []manager) {
	for _, item := range as[[]any](as[object](live["metadata"])["managedFields"]) {
		entry := as[object](item)
		managers = append(managers, manager{
			name: as[string](entry["manager"]), subresource: as[string](entry["subresource"]),
			serverSide: entry["operation"] == "Apply", tree: as[object](entry["fieldsV1"]),
		})
	}
	return managers
}

func (m manager) isDeployer() bool {
	return m.subresource == "" && (slices.Contains(kubectlDeployers, m.name) || slices.Contains(otherDeployers, m.name))
}

// laterWriter finds who owns a field and does not apply manifests, such as an autoscaler or a CA injector.
// If no manager is known to apply manifests, those that write as the first one does may: server-side applies are listed first.
func (c *comparison) laterWriter(path string) (manager, bool) {
	deployerIsKnown := slices.ContainsFunc(c.managers, manager.isDeployer)
	for _, m := range c.managers {
		if m.isDeployer() || !deployerIsKnown && m.subresource == "" && m.serverSide == c.managers[0].serverSide {
			continue
		}
		for owned := range m.owned(c.live) {
			if path == owned || strings.HasPrefix(path, owned+".") || strings.HasPrefix(path, owned+"[") {
				return m, true
			}
		}
	}
	return manager{}, false
}

// owned has the value true at each path that the manager owns whole.
func (m manager) owned(live object) fields {
	f := fields{}
	f.addOwned("", m.tree, live)
	delete(f, "") // an empty tree
	return f
}

func (f fields) addOwned(path string, tree object, live any) {
	if len(tree) == 0 {
		f[path] = true
	}
	items := as[[]any](live)
	keys := itemKeys(items)
	for key, below := range tree {
		switch kind, rest, _ := strings.Cut(key, ":"); kind {
		case "f":
			f.addOwned(path+"."+rest, as[object](below), as[object](live)[rest])
		case "k":
			if i := indexOfItem(items, fieldsOf(decode([]byte(rest)))); i >= 0 {
				f.addOwned(path+keys[i], as[object](below), items[i])
			}
		}
	}
}

func indexOfItem(items []any, keys fields) int {
	return slices.IndexFunc(items, func(item any) bool {
		for path, value := range keys {
			if value != nil && value != as[object](item)[path[1:]] {
				return false
			}
		}
		return true
	})
}
