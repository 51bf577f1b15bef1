package set

import (
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// From these numbers on, objects of one resource are read by a list of their namespace, or of the whole cluster.
const (
	listNamespaceFrom = 17
	listClusterFrom   = 200
)

// gather returns a part for each member, or for each large group of them, and a child to stand for each part.
func gather(members []member, access tenancy.Members) (placeholders []gates.Child, parts []part.Part) {
	groups := map[gates.Ref][]member{}
	scopeOf := func(m member) gates.Ref { return m.Object.Resource.Ref(m.Object.Namespace, "") }
	for _, m := range members {
		if m.listable() {
			groups[scopeOf(m)] = append(groups[scopeOf(m)], m)
		}
	}
	scattered := map[gates.Resource][]member{}
	for _, m := range members {
		if m.listable() && len(groups[scopeOf(m)]) < listNamespaceFrom {
			scattered[m.Object.Resource] = append(scattered[m.Object.Resource], m)
		}
	}
	done := map[gates.Ref]bool{}
	for _, m := range members {
		scope, group := scopeOf(m), groups[scopeOf(m)]
		if len(group) < listNamespaceFrom && len(scattered[m.Object.Resource]) >= listClusterFrom {
			scope, group = m.Object.Resource.Ref("", ""), scattered[m.Object.Resource]
		}
		switch all := m.Target; {
		case !m.listable() || len(group) < listNamespaceFrom:
			placeholders, parts = append(placeholders, m.placeholder()), append(parts, access.Guard(m.asKind(), m.alone()))
		case !done[scope]:
			done[scope], all.Object = true, scope
			parts = append(parts, access.Guard(kinds.AsOwnKind(all), listed(all, group)))
			all.Object.Name = requires.Every
			placeholders = append(placeholders, gates.Child{Requirement: kinds.Spell(kinds.AsOwnKind(all))})
		}
	}
	return placeholders, parts
}

// listable is false for a member that makes requests of its own, which should run side by side with the others'.
func (m member) listable() bool {
	own := kinds.AsOwnKind(m.Target).Kind
	return m.role == nil && m.Kind == requires.Object && own != requires.CRD && own != requires.Webhook && own != requires.APIService
}
