package store

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/policy"
)

const (
	// hookGrace is how long a policy that is a hook outlasts its deletion.
	hookGrace = 30 * time.Second
	// maxHookBytes bounds what is kept of one namespace's hooks, and maxAllHookBytes of all.
	maxHookBytes    = 256 << 10
	maxAllHookBytes = 8 << 20
)

// hookPolicies has the policies that are hooks, which Helm and Argo CD delete and create again at each upgrade. It
// has them from their creation on, because a pod can be admitted before the news of a deletion arrives.
type hookPolicies struct {
	client dynamic.Interface

	mu          sync.Mutex
	byNamespace map[string]map[string]hookPolicy
	size        int
}

type hookPolicy struct {
	policy.Policy
	size int
	gone time.Time // zero while it is known to exist
}

func (h hookPolicy) expired(now time.Time) bool {
	return !h.gone.IsZero() && now.Sub(h.gone) > hookGrace
}

// Run follows the policies that are hooks until ctx ends.
func (s *Store) Run(ctx context.Context) {
	go wait.Until(func() { s.hooks.dropExpired(time.Now()) }, hookGrace, ctx.Done())
	go wait.UntilWithContext(ctx, func(ctx context.Context) { s.hooks.follow(ctx, v1alpha1.ClusterPolicies, policy.ClusterKind) }, time.Second)
	wait.UntilWithContext(ctx, func(ctx context.Context) { s.hooks.follow(ctx, v1alpha1.Policies, policy.Kind) }, time.Second)
}

// follow needs no list, which would hold every policy at once: a watch from version 0 begins with all that exist.
// One with no version would first wait for the API server's cache to catch up with etcd. With an old etcd that times out
// for a resource that nobody writes, and holds up the injector's other requests meanwhile.
func (h *hookPolicies) follow(ctx context.Context, resource schema.GroupVersionResource, kind string) {
	events, err := h.client.Resource(resource).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("Cannot watch policies", "resource", resource.Resource, "error", err.Error())
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type != watch.Error {
			h.see(object, event.Type == watch.Deleted, time.Now())
		}
	}
	h.doubt(kind, time.Now())
}

func (h *hookPolicies) see(object *unstructured.Unstructured, deleted bool, now time.Time) {
	var seen hookPolicy
	var stored policy.Object
	isHook := hooks.Read(object.GetAnnotations()).IsHook() && runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored) == nil
	if isHook {
		seen.Policy = policy.Stored(stored)
		seen.size = seen.Size()
	}
	if deleted {
		seen.gone = now
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	namespace := object.GetNamespace()
	h.drop(namespace, object.GetName())
	inNamespace := seen.size
	for _, other := range h.byNamespace[namespace] {
		inNamespace += other.size
	}
	if !isHook || seen.Invalid != nil || inNamespace > maxHookBytes || h.size+seen.size > maxAllHookBytes {
		return
	}
	if h.byNamespace[namespace] == nil {
		h.byNamespace[namespace] = map[string]hookPolicy{}
	}
	h.byNamespace[namespace][seen.Name] = seen
	h.size += seen.size
}

// doubt takes the policies of a kind for deleted, until the next watch shows them again.
func (h *hookPolicies) doubt(kind string, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, byName := range h.byNamespace {
		for name, p := range byName {
			if p.Kind == kind && p.gone.IsZero() {
				p.gone = now
				byName[name] = p
			}
		}
	}
}

func (h *hookPolicies) dropExpired(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for namespace, byName := range h.byNamespace {
		for name, p := range byName {
			if p.expired(now) {
				h.drop(namespace, name)
			}
		}
	}
}

func (h *hookPolicies) drop(namespace, name string) {
	h.size -= h.byNamespace[namespace][name].size
	delete(h.byNamespace[namespace], name)
	if len(h.byNamespace[namespace]) == 0 {
		delete(h.byNamespace, namespace)
	}
}

// in returns a namespace's hooks that exist or did a moment ago, by name.
func (h *hookPolicies) in(namespace string, now time.Time) map[string]policy.Policy {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := map[string]policy.Policy{}
	for name, p := range h.byNamespace[namespace] {
		if !p.expired(now) {
			found[name] = p.Policy
		}
	}
	return found
}
