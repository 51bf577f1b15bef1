package controller

import (
	"iter"
	"math"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

// What the process needs, with room for the garbage collector. docs/performance.md has the measurements.
const (
	baseMemory           = 56 << 20
	memoryPerRequirement = 20 << 10
	leastCapacity        = 500
)

const (
	// The last tenth of the seats is kept for namespaces that hold fewer than this.
	modestShare = 64
	// textPerSeat charges a pod for outsize labels and annotations.
	textPerSeat = 4 << 10
)

// CapacityFor is the Capacity that fits a memory limit in bytes. The Go runtime's value for no limit gives none.
func CapacityFor(memoryLimit int64) int {
	if memoryLimit == math.MaxInt64 {
		return 0
	}
	return int(max(leastCapacity, (memoryLimit-baseMemory)/memoryPerRequirement))
}

// seats bounds the controller's memory. A pod takes one for each requirement, for as long as it is Pending.
type seats struct {
	capacity int

	mu          sync.Mutex
	taken       int
	byNamespace map[string]int
	byPod       map[types.UID]claim
	queued      bool               // a pod was turned away, and has first call on the seats that come free
	absent      map[types.UID]bool // at the last sweep
}

type claim struct {
	namespace string
	seats     int
}

func claimOf(p *podstate.Pod) claim {
	spec, _ := p.Spec()
	text := -len(p.Annotations[names.Verdict])
	for _, m := range []map[string]string{p.Labels, p.Annotations} {
		for key, value := range m {
			text += len(key) + len(value)
		}
	}
	return claim{p.Namespace, max(1, len(spec.Requirements)) + text/textPerSeat}
}

func newSeats(capacity int) *seats {
	return &seats{capacity: capacity, byNamespace: map[string]int{}, byPod: map[types.UID]claim{}}
}

// take reports whether the pod has its seats now.
func (s *seats) take(pod types.UID, c claim) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held, seated := s.byPod[pod]; seated && held.seats >= c.seats {
		return true
	}
	s.free(pod)
	room, modest := s.capacity, s.byNamespace[c.namespace]+c.seats <= modestShare
	if !modest {
		room -= room / 10
	}
	if s.capacity > 0 && (s.taken+c.seats > room || s.queued && !modest) {
		s.queued = true
		return false
	}
	s.byPod[pod] = c
	s.taken += c.seats
	s.byNamespace[c.namespace] += c.seats
	return true
}

// reopen comes just before the pods that were turned away are tried, oldest first.
func (s *seats) reopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued = false
}

// sweep frees the seats of pods that are not pending twice running. A list that breaks off seats pods whose end no event tells.
func (s *seats) sweep(pending iter.Seq[metav1.Object]) {
	s.mu.Lock()
	absent := map[types.UID]bool{}
	for pod := range s.byPod {
		absent[pod] = true
	}
	s.mu.Unlock() // the informer takes seats while it holds its own locks
	for p := range pending {
		delete(absent, p.GetUID())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for pod := range absent {
		if s.absent[pod] {
			s.free(pod)
		}
	}
	s.absent = absent
}

func (s *seats) has(pod types.UID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, seated := s.byPod[pod]
	return seated
}

func (s *seats) vacate(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free(pod)
}

func (s *seats) free(pod types.UID) {
	c := s.byPod[pod]
	delete(s.byPod, pod)
	s.taken -= c.seats
	if s.byNamespace[c.namespace] -= c.seats; s.byNamespace[c.namespace] == 0 {
		delete(s.byNamespace, c.namespace)
	}
}
