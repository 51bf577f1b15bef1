package migrations

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/query/once"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

var requiresKey = []byte(names.Requires)

// mayNameJobs accepts JSON in which the value of an annotation with requirements has the word job.
var mayNameJobs = regexp.MustCompile(regexp.QuoteMeta(names.Requires) + `":\s*"(?:[^"\\]|\\.)*(?i:job)`).Match

// followWorkloads watches only metadata. It reads a workload when its spec has changed, and it has requirements.
func (k *Keeper) followWorkloads(ctx context.Context, resource gates.Resource) {
	watch.Follow(ctx, watch.Source[*metav1.PartialObjectMetadataList](k.metadata.Resource(resource.GroupVersionResource)),
		func(how apiwatch.EventType, object *metav1.PartialObjectMetadata) {
			at := resource.Ref(object.Namespace, object.Name)
			known := k.workloads.get(at)
			if how == apiwatch.Deleted {
				k.forget(at)
				return
			}
			// The names of the template's annotations are among the managed fields.
			mentioned := slices.ContainsFunc(object.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
				return e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), requiresKey)
			})
			if (mentioned || known.uid != "") && (known.uid != object.UID || known.generation != object.Generation) {
				k.enqueue(task{Ref: at})
			}
		},
		func() {
			relist(ctx, func() error {
				for _, at := range k.workloads.all(resource) {
					k.enqueue(task{Ref: at}) // it may have gone meanwhile
				}
				return gates.ListIf(ctx, k.live, resource.Ref("", "").Objects(), mayNameJobs, func(workload *metav1.PartialObjectMetadata) {
					k.enqueue(task{Ref: resource.Ref(workload.Namespace, workload.Name)})
				})
			})
		}, nil)
}

// jobRequirements are those on Jobs of the workload's own namespace. For any other, only a pod's account has the right to ask.
func jobRequirements(workload *jobrun.Object) []requires.Requirement {
	text, _, _ := unstructured.NestedString(workload.Template(), "metadata", "annotations", names.Requires)
	spec, _ := requires.FromStored(map[string]string{names.Requires: text}, nil)
	return slices.DeleteFunc(spec.Requirements, func(r requires.Requirement) bool {
		return r.Kind != requires.Job || r.IsSet() || r.Namespace != "" && r.Namespace != workload.Namespace || kinds.ValidateSelector(r.Selector) != nil
	})
}

// forget notes that the Jobs which a deleted workload waited for are of an earlier installation.
func (k *Keeper) forget(at gates.Ref) {
	for _, job := range k.workloads.remove(at).jobs {
		k.Runs.Spend(at.Namespace, job.name, job.selector)
	}
}

// record writes what a pod of the workload's present template would have written.
func (k *Keeper) record(ctx context.Context, at gates.Ref) error {
	var workload jobrun.Object
	found, err := gates.Get(ctx, k.live, at, &workload)
	if err != nil {
		return err
	}
	if !found || workload.UID != k.workloads.get(at).uid {
		k.forget(at)
	}
	if !found {
		return nil
	}
	wanted := jobRequirements(&workload)
	k.workloads.set(at, &workload, wanted)

	reader := &reader{Cluster: k.live, runs: k.Runs}
	for _, r := range wanted {
		w := once.WorkloadOf(r, at, &workload, &workload)
		if r.SameImage && !w.HasImage() {
			continue
		}
		target := kinds.TargetOf(r, at.Namespace, gates.Settings{})
		target.Brief = true
		reader.remaining = 0
		switch result := once.ForJobs(r, target, w).Evaluate(ctx, reader); {
		case result.State == gates.Ready && result.Remember != nil:
			err = errors.Join(err, k.live.Remember(ctx, result.Remember))
		case result.Transient:
			err = errors.Join(err, errors.New(result.Message))
		case result.State != gates.Ready && reader.remaining > 0:
			time.AfterFunc(reader.remaining, func() { k.enqueue(task{Ref: at}) })
		}
	}
	return err
}

// reader reads live, knows the runs, and notes whether time alone may change an answer.
type reader struct {
	*cluster.Cluster
	runs      *watch.JobRuns
	remaining time.Duration
}

func (r *reader) JobRuns(ctx context.Context, jobs gates.Objects) []jobrun.Run {
	selector, _ := labels.Parse(jobs.Selector)
	return r.runs.Find(ctx, jobs.Namespace, jobs.Name, selector)
}

func (r *reader) Lasted(_ string, age, d time.Duration) bool {
	if age < d {
		r.remaining = d - age + time.Second // the server's clock is known to the second
	}
	return age >= d
}
