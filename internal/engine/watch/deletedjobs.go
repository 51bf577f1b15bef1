package watch

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/pkg/gates"
)

const (
	deletedJobsPerNamespace = 128
	deletedJobsInAll        = 4096
	maxDeletedJobSize       = 4 << 10
)

// DeletedJobs keeps the last state of Jobs that finished and were deleted, which only a watch can see. A Job can end
// before its waiter exists, or as the leader dies, so every replica has one for as long as it runs.
type DeletedJobs struct {
	client batchclient.JobInterface

	mu       sync.Mutex
	kept     []deletedJob // oldest first
	registry *Registry    // of the current leader's engine, or nil
}

type deletedJob struct {
	namespace string
	json      []byte
}

// NewDeletedJobs makes no request.
func NewDeletedJobs(cfg *rest.Config) (*DeletedJobs, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.ContentType, cfg.Timeout = runtime.ContentTypeProtobuf, 0
	client, err := batchclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &DeletedJobs{client: client.Jobs(metav1.NamespaceAll)}, nil
}

// Run watches until ctx ends. It calls watching each time that the watch starts.
func (d *DeletedJobs) Run(ctx context.Context, watching func()) {
	stream[*batchv1.JobList, *batchv1.Job]{
		client: d.client,
		onEvent: func(how apiwatch.EventType, job *batchv1.Job) {
			if how == apiwatch.Deleted {
				d.keep(job)
			}
		},
		onStart: watching,
	}.run(ctx)
}

func (d *DeletedJobs) keep(job *batchv1.Job) {
	text, err := json.Marshal(lastStateOf(job))
	finished := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
	if err != nil || !finished || len(text) > maxDeletedJobSize {
		return
	}
	d.mu.Lock()
	here := func(k deletedJob) bool { return k.namespace == job.Namespace }
	if len(d.in(job.Namespace)) == deletedJobsPerNamespace {
		oldest := slices.IndexFunc(d.kept, here)
		d.kept = slices.Delete(d.kept, oldest, oldest+1)
	} else if len(d.kept) == deletedJobsInAll {
		d.kept = slices.Delete(d.kept, 0, 1)
	}
	d.kept = append(d.kept, deletedJob{job.Namespace, text})
	registry := d.registry
	d.mu.Unlock()
	if registry != nil {
		registry.changed(gates.Jobs.GroupVersionResource, job)
	}
}

// lastStateOf is as much of a Job as a check reads.
func lastStateOf(job *batchv1.Job) *batchv1.Job {
	last := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: job.Namespace, Name: job.Name, UID: job.UID, Labels: job.Labels, CreationTimestamp: job.CreationTimestamp, Annotations: map[string]string{},
	}}
	for _, key := range hooks.Keys {
		if value := job.Annotations[key]; value != "" {
			last.Annotations[key] = value
		}
	}
	for _, c := range slices.Concat(job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers) {
		last.Spec.Template.Spec.Containers = append(last.Spec.Template.Spec.Containers, corev1.Container{Image: c.Image})
	}
	for _, c := range job.Status.Conditions {
		last.Status.Conditions = append(last.Status.Conditions, batchv1.JobCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime})
	}
	return last
}

// in needs d.mu.
func (d *DeletedJobs) in(namespace string) (found [][]byte) {
	for _, k := range d.kept {
		if k.namespace == namespace {
			found = append(found, k.json)
		}
	}
	return found
}

// WakeThrough wakes the registry's queries once a Job is kept, since their own watch may report its deletion earlier.
func (d *DeletedJobs) WakeThrough(registry *Registry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.registry = registry
}

// In returns the JSON of a namespace's Jobs, oldest first.
func (d *DeletedJobs) In(namespace string) [][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.in(namespace)
}
