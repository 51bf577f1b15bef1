package engine

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"
)

const (
	deletedJobsPerNamespace = 128
	deletedJobsInAll        = 4096
	maxDeletedJobSize       = 4 << 10
)

var jobs = batchv1.SchemeGroupVersion.WithResource("jobs")

// DeletedJobs keeps the last state of Jobs that finished and were deleted, which only a watch's event tells. A Job can end
// before its waiter exists, or as the leader dies, so every replica has one for as long as it runs.
type DeletedJobs struct {
	client batchclient.JobInterface

	mu      sync.Mutex
	kept    []deletedJob // oldest first
	deleted func(*batchv1.Job)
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

// Run watches until ctx ends. It calls watching each time that it has begun.
func (d *DeletedJobs) Run(ctx context.Context, watching func()) {
	stream[*batchv1.JobList, *batchv1.Job]{
		client: d.client,
		changed: func(how watch.EventType, job *batchv1.Job) {
			if how == watch.Deleted {
				d.keep(job)
			}
		},
		works: func(broken error) {
			if broken == nil {
				watching()
			}
		},
	}.follow(ctx)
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
	deleted := d.deleted
	d.mu.Unlock()
	if deleted != nil {
		deleted(job)
	}
}

// lastStateOf is as much of a Job as a check reads.
func lastStateOf(job *batchv1.Job) *batchv1.Job {
	last := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: job.Namespace, Name: job.Name, UID: job.UID, Labels: job.Labels, CreationTimestamp: job.CreationTimestamp, Annotations: map[string]string{},
	}}
	for _, key := range []string{"helm.sh/hook", "argocd.argoproj.io/hook"} {
		if hook := job.Annotations[key]; hook != "" {
			last.Annotations[key] = hook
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

// tell has the engine of the present term woken, whose own watch may have reported a deletion before it is kept here.
func (d *DeletedJobs) tell(r *routes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deleted = func(job *batchv1.Job) { r.changed(topic{scope{jobs, job.Namespace}, job.Name}, job.Labels) }
}

// DeletedJobs returns the JSON of a namespace's finished Jobs that were seen to go, oldest first.
func (r *recorder) DeletedJobs(namespace string) [][]byte {
	d := r.engine.options.DeletedJobs
	if d == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.in(namespace)
}
