package engine

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// scope is what one watch covers: a resource in one namespace, or with none in all.
type scope struct {
	resource  schema.GroupVersionResource
	namespace string
}

func (s scope) everywhere() scope { return scope{resource: s.resource} }

func (s scope) contains(other scope) bool { return s == other || s == other.everywhere() }

// topic is one object of a scope, or with no name any. An index has scopes of its own, in which names are its keys.
type topic struct {
	scope
	name string
}

// interest is an evaluation's wish to be woken.
type interest struct {
	entry  *entry
	topics []topic
	hint   bool // it only hastens a poll, so nothing is lost if the watch fails

	// Guarded by routes.mu.
	listed *listing   // narrows a topic that has no name
	grants *grantsFor // narrows the topics of subjects
}

// listing is what a list by label found. An object that loses its label no longer matches, so names count too.
type listing struct {
	names    map[string]bool
	selector labels.Selector
}

// routes leads from a change to the evaluations that it concerns.
type routes struct {
	wake func([]*interest)

	mu      sync.Mutex
	byTopic map[topic][]*interest
}

func (r *routes) add(in *interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range in.topics {
		r.byTopic[t] = append(r.byTopic[t], in)
	}
}

func (r *routes) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *routes) remove(interests []*interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range interests {
		for _, t := range in.topics {
			if r.byTopic[t] = slices.DeleteFunc(r.byTopic[t], func(other *interest) bool { return other == in }); len(r.byTopic[t]) == 0 {
				delete(r.byTopic, t)
			}
		}
	}
}

// find calls concerns with the lock held. If it is nil, all are concerned.
func (r *routes) find(topics []topic, concerns func(*interest) bool) (audience []*interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range topics {
		for _, in := range r.byTopic[t] {
			if concerns == nil || concerns(in) {
				audience = append(audience, in)
			}
		}
	}
	return audience
}

func (r *routes) within(s scope) (audience []*interest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for t, interests := range r.byTopic {
		if s.contains(t.scope) {
			audience = append(audience, interests...)
		}
	}
	return audience
}

// changed wakes whoever read the object, looked for it, or listed its like.
func (r *routes) changed(object topic, set labels.Set) {
	r.wake(r.find([]topic{object, {scope: object.scope}, {scope: object.everywhere()}}, func(in *interest) bool {
		return in.listed == nil || in.listed.names[object.name] || in.listed.selector.Matches(set)
	}))
}
