package migrations

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const (
	// indexBytesPerNamespace holds several thousand workloads. The records of any more are written when a pod asks.
	indexBytesPerNamespace = 2 << 20
	indexBytes             = 4 * indexBytesPerNamespace
	workloadOverhead       = 256
	jobOverhead            = 64
	// selectorGrowth is how much larger a parsed selector is than its text.
	selectorGrowth = 16
)

// workloadIndex has the Jobs that each workload with requirements names.
type workloadIndex struct {
	mu          sync.Mutex
	byNamespace map[string]map[gates.Ref]indexed
	bytes       map[string]int // by namespace, and under "" in all
}

type indexed struct {
	uid        types.UID
	generation int64
	jobs       []namedJobs
	bytes      int
}

type namedJobs struct {
	name     string
	selector labels.Selector
}

func (x *workloadIndex) get(at gates.Ref) indexed {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.byNamespace[at.Namespace][at]
}

func (x *workloadIndex) set(at gates.Ref, workload *jobrun.Object, wanted []requires.Requirement) {
	entry := indexed{uid: workload.UID, generation: workload.Generation, bytes: workloadOverhead + len(at.Name)}
	for _, r := range wanted {
		selector, _ := labels.Parse(r.Selector)
		entry.jobs = append(entry.jobs, namedJobs{strings.Clone(r.Name), selector}) // a copy, which does not hold the whole annotation
		entry.bytes += jobOverhead + len(r.Name) + selectorGrowth*len(r.Selector)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.drop(at)
	if x.bytes[at.Namespace]+entry.bytes > indexBytesPerNamespace || x.bytes[""]+entry.bytes > indexBytes {
		return
	}
	if x.byNamespace == nil {
		x.byNamespace, x.bytes = map[string]map[gates.Ref]indexed{}, map[string]int{}
	}
	if x.byNamespace[at.Namespace] == nil {
		x.byNamespace[at.Namespace] = map[gates.Ref]indexed{}
	}
	x.byNamespace[at.Namespace][at] = entry
	x.bytes[at.Namespace] += entry.bytes
	x.bytes[""] += entry.bytes
}

func (x *workloadIndex) remove(at gates.Ref) indexed {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.drop(at)
}

// drop needs x.mu.
func (x *workloadIndex) drop(at gates.Ref) indexed {
	entry, known := x.byNamespace[at.Namespace][at]
	if !known {
		return entry
	}
	delete(x.byNamespace[at.Namespace], at)
	x.bytes[at.Namespace] -= entry.bytes
	x.bytes[""] -= entry.bytes
	if len(x.byNamespace[at.Namespace]) == 0 {
		delete(x.byNamespace, at.Namespace)
		delete(x.bytes, at.Namespace)
	}
	return entry
}

func (x *workloadIndex) naming(namespace string, run jobrun.Run) (found []gates.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for at, entry := range x.byNamespace[namespace] {
		if slices.ContainsFunc(entry.jobs, func(j namedJobs) bool { return run.Matches(j.name, j.selector) }) {
			found = append(found, at)
		}
	}
	return found
}

func (x *workloadIndex) all(resource gates.Resource) (found []gates.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, here := range x.byNamespace {
		for at := range here {
			if at.Resource == resource {
				found = append(found, at)
			}
		}
	}
	return found
}
