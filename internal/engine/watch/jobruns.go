package watch

import (
	"context"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/jobrun"
)

// jobRunBytes holds about ten thousand ordinary runs. Past it, the namespace that has the most loses its oldest.
const jobRunBytes = 6 << 20

var jobRunsIndex = schema.GroupVersionResource{Resource: "job runs"}

// JobRunTopic is the runs of one name in a namespace or, with no name, all there.
func JobRunTopic(namespace, name string) Topic { return Topic{Scope{jobRunsIndex, namespace}, name} }

// JobRuns keeps what is known of Jobs, also of deleted ones, until a workload's record has it. A Job can end before
// its workload exists, or as the leader dies, so every replica has one for as long as it runs.
type JobRuns struct {
	filled <-chan struct{}

	mu          sync.Mutex
	byNamespace map[string]*namespaceRuns
	bytes       int
	registry    *Registry // of the current leader's engine, or nil
}

type namespaceRuns struct {
	runs  []jobrun.Run // in the order in which they were first seen
	bytes int
}

// NewJobRuns returns an empty store, which answers once filled is closed.
func NewJobRuns(filled <-chan struct{}) *JobRuns {
	return &JobRuns{filled: filled, byNamespace: map[string]*namespaceRuns{}}
}

// Add merges a run with what is known of the same Job. It returns the run as it was, if it was known, and as it is now.
func (j *JobRuns) Add(namespace string, run jobrun.Run) (before, after jobrun.Run) {
	j.mu.Lock()
	if j.byNamespace[namespace] == nil {
		j.byNamespace[namespace] = &namespaceRuns{}
	}
	here := j.byNamespace[namespace]
	after = run
	grown := 0
	if i := slices.IndexFunc(here.runs, func(r jobrun.Run) bool { return r.UID == run.UID }); i >= 0 {
		before, after = here.runs[i], here.runs[i].With(run)
		here.runs[i], grown = after, after.Size()-before.Size()
	} else {
		here.runs, grown = append(here.runs, run), run.Size()
	}
	here.bytes += grown
	j.bytes += grown
	for j.bytes > jobRunBytes {
		j.evict()
	}
	registry := j.registry
	j.mu.Unlock()

	if registry != nil && !reflect.DeepEqual(before, after) {
		registry.changed(jobRunsIndex, &metav1.ObjectMeta{Namespace: namespace, Name: after.Name, Labels: after.Labels})
	}
	return before, after
}

func (j *JobRuns) evict() {
	var name string
	largest := &namespaceRuns{}
	for namespace, here := range j.byNamespace {
		if here.bytes > largest.bytes {
			name, largest = namespace, here
		}
	}
	size := largest.runs[0].Size()
	largest.runs = slices.Delete(largest.runs, 0, 1)
	largest.bytes -= size
	j.bytes -= size
	if len(largest.runs) == 0 {
		delete(j.byNamespace, name)
	}
}

// Find returns the runs that have the name or, with no name, the labels.
func (j *JobRuns) Find(ctx context.Context, namespace, name string, selector labels.Selector) (found []jobrun.Run) {
	select {
	case <-j.filled:
	case <-ctx.Done():
	}
	j.each(namespace, name, selector, func(run *jobrun.Run) { found = append(found, *run) })
	return found
}

// Spend marks the runs that Find would return, once a workload that waited for them has been deleted.
func (j *JobRuns) Spend(namespace, name string, selector labels.Selector) {
	j.each(namespace, name, selector, func(run *jobrun.Run) { run.Spent = true })
}

func (j *JobRuns) each(namespace, name string, selector labels.Selector, visit func(*jobrun.Run)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	here := j.byNamespace[namespace]
	for i := 0; here != nil && i < len(here.runs); i++ {
		if here.runs[i].Matches(name, selector) {
			visit(&here.runs[i])
		}
	}
}

// WakeThrough wakes the registry's queries when a run changes.
func (j *JobRuns) WakeThrough(registry *Registry) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.registry = registry
}
