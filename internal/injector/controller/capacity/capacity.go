// Package capacity bounds the controller's memory. A pod reserves one unit for each requirement while it is Pending.
package capacity

import (
	"math"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

const (
	// What the process needs, with room for the garbage collector. docs/performance.md has the measurements.
	baseMemory    = 56 << 20
	memoryPerUnit = 20 << 10
	minUnits      = 500

	// The last tenth of the capacity is kept for namespaces that use no more units than smallNamespace.
	smallNamespace = 64
	// textPerUnit charges a pod for large labels and annotations.
	textPerUnit = 4 << 10
)

// ForMemory is the number of units that fit a memory limit in bytes. It is zero if the Go runtime has no limit.
func ForMemory(limit int64) int {
	if limit == math.MaxInt64 {
		return 0
	}
	return int(max(minUnits, (limit-baseMemory)/memoryPerUnit))
}

// Request is what one pod needs.
type Request struct {
	namespace string
	units     int
}

// RequestOf measures a pod.
func RequestOf(p *podstate.Pod) Request {
	spec, _ := p.Spec()
	text := -len(p.Annotations[names.Verdict])
	for _, m := range []map[string]string{p.Labels, p.Annotations} {
		for key, value := range m {
			text += len(key) + len(value)
		}
	}
	return Request{p.Namespace, max(1, len(spec.Requirements)) + text/textPerUnit}
}

// Pool holds the pods' reservations.
type Pool struct {
	size int

	mu          sync.Mutex
	used        int
	byNamespace map[string]int
	byPod       map[types.UID]Request
	backlog     bool                // a pod was refused, and newer pods must not overtake it
	uncached    sets.Set[types.UID] // at the last call of ReleaseUncached
}

// NewPool returns a pool of so many units. Zero is any number.
func NewPool(size int) *Pool {
	return &Pool{size: size, byNamespace: map[string]int{}, byPod: map[types.UID]Request{}}
}

// Reserve reports whether the pod now has the units that it asks for.
func (p *Pool) Reserve(pod types.UID, r Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPod[pod].units >= r.units {
		return true
	}
	p.release(pod)
	fits := p.used+r.units <= p.size
	if p.byNamespace[r.namespace]+r.units > smallNamespace {
		fits = !p.backlog && p.used+r.units <= p.size-p.size/10
	}
	if p.size > 0 && !fits {
		p.backlog = true
		return false
	}
	p.byPod[pod] = r
	p.used += r.units
	p.byNamespace[r.namespace] += r.units
	return true
}

// ClearBacklog must be followed by a call of Reserve for each pod that was refused, oldest first.
func (p *Pool) ClearBacklog() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backlog = false
}

// Has reports whether the pod has a reservation.
func (p *Pool) Has(pod types.UID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byPod[pod].units > 0
}

// Release frees the pod's units, if it has any.
func (p *Pool) Release(pod types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release(pod)
}

// ReleaseUncached frees the units of pods that are missing from the cache in two calls in a row.
// An aborted list can reserve units for a pod whose deletion we never see.
func (p *Pool) ReleaseUncached(cached sets.Set[types.UID]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	uncached := sets.KeySet(p.byPod).Difference(cached)
	for pod := range uncached.Intersection(p.uncached) {
		p.release(pod)
	}
	p.uncached = uncached
}

func (p *Pool) release(pod types.UID) {
	r := p.byPod[pod]
	delete(p.byPod, pod)
	p.used -= r.units
	p.byNamespace[r.namespace] -= r.units
	if p.byNamespace[r.namespace] == 0 {
		delete(p.byNamespace, r.namespace)
	}
}
