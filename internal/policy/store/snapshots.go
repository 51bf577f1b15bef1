package store

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"ready.io/readygate/internal/policy"
)

// snapshotOverhead is the size of a snapshot with no policy.
const snapshotOverhead = 512

// version changes with a policy's spec.
type version struct {
	uid        types.UID
	generation int64
}

func versionOf(o *policy.Object) version { return version{o.UID, o.Generation} }

// snapshot is the policies of a namespace. If a read broke off, or they were too large, it has only some and no
// versions, and spares the next read compiling those.
type snapshot struct {
	policies  map[version]policy.Policy
	size      int
	versions  string
	confirmed time.Time // when the last read that found these versions began
}

func (s snapshot) visit(each func(policy.Policy)) {
	for _, p := range s.policies {
		each(p)
	}
}

// snapshots drops those that were used longest ago, to stay within maxKeptBytes.
type snapshots struct {
	mu          sync.Mutex
	byNamespace *lru.Cache
	size        int
}

func newSnapshots() *snapshots {
	s := &snapshots{}
	s.byNamespace = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { s.size -= snapshotOverhead + dropped.(snapshot).size })
	return s
}

func (s *snapshots) get(namespace string) (snapshot, bool) {
	value, _ := s.byNamespace.Get(namespace)
	known, found := value.(snapshot)
	return known, found
}

func (s *snapshots) put(namespace string, fresh snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byNamespace.Remove(namespace)
	s.byNamespace.Add(namespace, fresh)
	s.size += snapshotOverhead + fresh.size
	for s.size > maxKeptBytes {
		s.byNamespace.RemoveOldest()
	}
}
