package set

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/rbac"
	"ready.io/readygate/pkg/requires"
)

// installation is the objects of a manifest or a release.
type installation struct {
	name      string
	namespace string // of the objects that name none
	objects   []declared
	beside    []declared  // they tell of the objects, and are not waited for
	witnesses []gates.Ref // for a Job with a TTL, if not the objects themselves
	tests     []requires.Requirement
	settings  gates.Settings
	access    tenancy.Members
}

// expand leaves each object to a part, or many of a resource to one.
func (in installation) expand(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
	if len(in.objects) > maxSize {
		return tooMany(in.name), nil
	}
	in.objects, in.beside = in.placed(in.objects), in.placed(in.beside)
	served := in.resolve(ctx, reader)
	own := gates.Result{State: gates.Ready, Notes: in.unusedTests()}
	var members []member
	var settled []gates.Child
	for i, m := range in.members(served) {
		child := m.placeholder()
		switch d := in.objects[i]; {
		case d.unsought != "":
			child.Result = idle(d.unsought)
		case served[d.GroupKind].err != nil:
			child.Result = gates.Explain(served[d.GroupKind].err)
			if m.role != nil {
				child.Result = m.role.interpret(ctx, reader, m.Object, child.Result)
			}
		default:
			members = append(members, m)
			continue
		}
		settled = append(settled, child)
	}
	if !slices.ContainsFunc(in.objects, func(d declared) bool { return d.unsought == "" }) {
		return gates.Waits(reasons.EmptySet, "%s has no object to wait for", in.name).
			WithHint("Test hooks, and objects with a generated name, do not count.").ForGood(), nil
	}
	placeholders, parts := gather(members, in.access)
	own.Children = append(placeholders, settled...)
	return own, parts
}

// placed gives each object its namespace. Of two with one name the later counts, as when they are applied.
func (in installation) placed(objects []declared) (placed []declared) {
	seen := map[objectName]bool{}
	for _, d := range slices.Backward(objects) {
		d.namespace = cmp.Or(d.namespace, in.namespace)
		if d.unsought != "" || !seen[d.objectName] {
			seen[d.objectName] = d.unsought == "" || seen[d.objectName]
			placed = append(placed, d)
		}
	}
	slices.Reverse(placed)
	// What the others rest on comes first, and so does its cause in a short message.
	rank := func(d declared) int {
		if i := slices.IndexFunc(gates.Workloads, d.is); i >= 0 {
			return i
		}
		return len(gates.Workloads)
	}
	slices.SortStableFunc(placed, func(a, b declared) int { return rank(a) - rank(b) })
	return placed
}

// servedKind is what discovery says of one kind.
type servedKind struct {
	resource gates.Resource
	err      error
}

// resolve asks for all kinds at once, so that they share the requests.
func (in installation) resolve(ctx context.Context, reader gates.Reader) map[schema.GroupKind]*servedKind {
	served := map[schema.GroupKind]*servedKind{}
	var all sync.WaitGroup
	for _, d := range in.objects {
		if served[d.GroupKind] != nil {
			continue
		}
		kind := &servedKind{}
		served[d.GroupKind] = kind
		if i := slices.IndexFunc(wellKnown, d.is); i >= 0 {
			kind.resource = wellKnown[i]
			continue
		}
		all.Go(func() {
			named, err := gates.Resolve(ctx, reader, d.typed())
			if err == nil && !d.is(named.Resource) { // discovery takes a group's first words for the whole
				named, err = gates.Resolution{}, fmt.Errorf("%w: %s", gates.ErrUnknownResource, d.typed())
			}
			kind.resource, kind.err = named.Resource, err
		})
	}
	all.Wait()
	return served
}

var wellKnown = slices.Concat(gates.Workloads, gates.Webhooks, []gates.Resource{
	gates.CRDs, gates.APIServices, gates.Services, gates.Pods, gates.ConfigMaps, gates.Secrets, gates.ServiceAccounts,
	gates.Roles, gates.RoleBindings, gates.ClusterRoles, gates.ClusterRoleBindings,
})

// members says what is asked of each object.
func (in installation) members(served map[schema.GroupKind]*servedKind) []member {
	bound, workloads := relations(slices.Concat(in.objects, in.beside))
	witnesses, hookServers := in.witnesses, in.hookServers()
	members := make([]member, len(in.objects))
	for i, d := range in.objects {
		m := member{byDefault(served[d.GroupKind].resource.Ref(d.namespace, d.name), in.settings), d.role, d.manifest}
		if served[d.GroupKind].err != nil {
			m.Resource, m.Object.Namespace = d.typed(), d.namespace
		} else if in.witnesses == nil && len(witnesses) < maxWitnesses && !d.hasTTL && d.unsought == "" {
			witnesses = append(witnesses, m.Object)
		}
		switch test := slices.IndexFunc(in.tests, d.isMeantBy); {
		case test >= 0:
			m.Test = in.tests[test].Test
		case d.hasRule, d.role != nil:
		case len(d.selector) > 0:
			m.role = selectedBy(d, workloads[d.namespace])
		case d.is(gates.ServiceAccounts) && bound[rbac.Account{Namespace: d.namespace, Name: d.name}]:
			m.Kind, m.Resource = requires.RBAC, ""
		}
		if hookServers[m.Object] {
			m.RouteDelay = 0
		}
		members[i] = m
	}
	for i, d := range in.objects {
		if d.hasTTL && d.role == nil {
			members[i].role = jobWithTTL{witnesses}
		}
	}
	return members
}

// hookServers are the Services whose route is left to the check of a webhook. It proves the route with a dry run, or else waits for it.
func (in installation) hookServers() map[gates.Ref]bool {
	servers := map[gates.Ref]bool{}
	for _, d := range in.objects {
		if d.unsought == "" && d.role == nil && !d.hasRule && !slices.ContainsFunc(in.tests, d.isMeantBy) {
			for _, server := range d.servers {
				servers[server] = true
			}
		}
	}
	return servers
}

// relations returns the accounts that have a binding, and the workloads by namespace.
func relations(objects []declared) (bound map[rbac.Account]bool, workloads map[string][]declared) {
	bound, workloads = map[rbac.Account]bool{}, map[string][]declared{}
	for _, d := range objects {
		if d.unsought != "" || d.role != nil {
			continue
		}
		for _, s := range d.subjects {
			// A bare rbac: sees no RoleBinding in another namespace.
			a := rbac.Account{Namespace: cmp.Or(s.Namespace, d.namespace), Name: s.Name}
			if s.Kind == rbacv1.ServiceAccountKind && (d.is(gates.ClusterRoleBindings) || a.Namespace == d.namespace) {
				bound[a] = true
			}
		}
		if d.podLabels != nil {
			workloads[d.namespace] = append(workloads[d.namespace], d)
		}
	}
	return bound, workloads
}

func selectedBy(service declared, workloads []declared) (behind frontOf) {
	selector := service.selector.AsSelectorPreValidated()
	for _, w := range workloads {
		if selector.Matches(w.podLabels) {
			behind = append(behind, gates.Workloads[slices.IndexFunc(gates.Workloads, w.is)].Ref(w.namespace, w.name))
		}
	}
	return behind
}

func (in installation) unusedTests() (notes []gates.Note) {
	for _, test := range in.tests {
		if !slices.ContainsFunc(in.objects, func(d declared) bool { return d.isMeantBy(test) }) {
			notes = append(notes, gates.Note{Warning: true, Reason: reasons.UnusedTest, Message: fmt.Sprintf("%s has no %s to test", in.name, test.Resource)})
		}
	}
	return notes
}
