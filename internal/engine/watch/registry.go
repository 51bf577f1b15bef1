// Package watch tells the engine which queries a change in the cluster may affect.
//
// An evaluation adds an [Interest] to the [Registry] for everything that it reads. A [Pool] of watches, and the
// indexes of bindings and CRDs, look those interests up when an object changes.
package watch

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ManyQueries is the number of affected queries from which a change is filtered and paced before they are checked again.
const ManyQueries = 17

// Scope is what one watch covers: a resource in one namespace or, with no namespace, in all.
type Scope struct {
	Resource  schema.GroupVersionResource
	Namespace string
}

func (s Scope) allNamespaces() Scope { return Scope{Resource: s.Resource} }

func (s Scope) contains(other Scope) bool { return s == other || s == other.allNamespaces() }

// Topic is one object of a scope or, with no name, every object. An index has a scope of its own, whose names are its keys.
type Topic struct {
	Scope
	Name string
}

// Interest asks for a query to be woken when one of the topics changes.
type Interest struct {
	Query  any // identifies the query to the caller; it must be comparable
	Topics []Topic
	// Hint means that the query is polled anyway, and a change only brings the next poll forward.
	Hint bool
	// GrantsIn is the namespace whose RoleBindings matter to the topics of subjects.
	GrantsIn string

	// Guarded by Registry.mu.
	listed *listResult   // narrows a topic that has no name
	review *accessReview // narrows the topics of subjects
}

// listResult is what a list by label found. An object that loses its label no longer matches, so names count too.
type listResult struct {
	selector labels.Selector
	names    map[string]bool
}

// AffectMany reports whether the interests belong to ManyQueries or more.
func AffectMany(interests []*Interest) bool {
	queries := map[any]bool{}
	for _, in := range interests {
		queries[in.Query] = true
		if len(queries) == ManyQueries {
			return true
		}
	}
	return false
}

// Registry holds the interests of all queries.
type Registry struct {
	// Wake is called with the interests that one change affects.
	Wake func([]*Interest)

	mu      sync.Mutex
	byTopic map[Topic][]*Interest
}

// NewRegistry returns an empty registry.
func NewRegistry(wake func([]*Interest)) *Registry {
	return &Registry{Wake: wake, byTopic: map[Topic][]*Interest{}}
}

// Add must come before the read, so that no change falls between the two.
func (r *Registry) Add(in *Interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range in.Topics {
		r.byTopic[t] = append(r.byTopic[t], in)
	}
}

// Listed narrows the interest of a list to the objects that match its selector, or that it found.
func (r *Registry) Listed(in *Interest, selector labels.Selector, names map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in.listed = &listResult{selector, names}
}

// Remove undoes Add.
func (r *Registry) Remove(in *Interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range in.Topics {
		r.byTopic[t] = slices.DeleteFunc(r.byTopic[t], func(other *Interest) bool { return other == in })
		if len(r.byTopic[t]) == 0 {
			delete(r.byTopic, t)
		}
	}
}

// find calls filter, unless that is nil, with the lock held.
func (r *Registry) find(topics []Topic, filter func(*Interest) bool) (found []*Interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range topics {
		for _, in := range r.byTopic[t] {
			if filter == nil || filter(in) {
				found = append(found, in)
			}
		}
	}
	return found
}

// within returns the interests in any topic of a scope.
func (r *Registry) within(s Scope) (found []*Interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for t, interests := range r.byTopic {
		if s.contains(t.Scope) {
			found = append(found, interests...)
		}
	}
	return found
}

// changed wakes the queries that read the object, looked for it, or made a list that may include it.
func (r *Registry) changed(resource schema.GroupVersionResource, object metav1.Object) {
	scope, name := Scope{resource, object.GetNamespace()}, object.GetName()
	r.Wake(r.find([]Topic{{scope, name}, {Scope: scope}, {Scope: scope.allNamespaces()}}, func(in *Interest) bool {
		return in.listed == nil || in.listed.names[name] || in.listed.selector.Matches(labels.Set(object.GetLabels()))
	}))
}
