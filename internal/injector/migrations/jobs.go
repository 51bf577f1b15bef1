package migrations

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/pkg/gates"
)

const (
	aboutJobs = "involvedObject.kind=Job,reason!=SuccessfulCreate"
	eventPage = 500
)

func (k *Keeper) followJobs(ctx context.Context, listed func()) {
	watch.Follow(ctx, watch.Source[*batchv1.JobList](k.typed.BatchV1().Jobs(metav1.NamespaceAll)),
		func(how apiwatch.EventType, job *batchv1.Job) {
			if how != apiwatch.Bookmark {
				run := jobrun.Of(job)
				run.Gone = run.Gone || how == apiwatch.Deleted
				k.add(job.Namespace, run)
			}
		},
		func() {
			defer listed()
			relist(ctx, func() error {
				return gates.List(ctx, k.live, gates.Jobs.Ref("", "").Objects(), func(job *batchv1.Job) { k.add(job.Namespace, jobrun.Of(job)) })
			})
		},
		func(error) { listed() })
}

// followEvents learns how the Jobs ended that went while no watch of this replica was open.
func (k *Keeper) followEvents(ctx context.Context, listed func()) {
	source := watch.SelectedEvents{EventInterface: k.typed.CoreV1().Events(metav1.NamespaceAll), FieldSelector: aboutJobs}
	add := func(_ apiwatch.EventType, event *corev1.Event) {
		if run, tells := jobrun.FromEvent(event); tells {
			k.add(event.Namespace, run)
		}
	}
	list := func() error {
		for options := (metav1.ListOptions{Limit: eventPage, FieldSelector: aboutJobs}); ; {
			page, err := source.List(ctx, options)
			if err != nil {
				return err
			}
			for i := range page.Items {
				add(apiwatch.Added, &page.Items[i])
			}
			if page.Continue == "" {
				return nil
			}
			options.Continue = page.Continue
		}
	}
	watch.Follow(ctx, watch.Source[*corev1.EventList](source), add, func() { relist(ctx, list); listed() }, func(error) { listed() })
}

func (k *Keeper) add(namespace string, run jobrun.Run) {
	before, after := k.Runs.Add(namespace, run)
	isNews := after.Completed() && (!before.Completed() || after.Identified() != before.Identified())
	isFirstSight := after.Witnessed && !before.Identified()
	if !isNews && !isFirstSight {
		return
	}
	waiting := k.workloads.naming(namespace, after)
	// A hook may run before any workload names it.
	if isFirstSight && (len(waiting) > 0 && after.MayVanish() || mayPrecedeItsWorkload(after)) {
		k.enqueue(task{Ref: gates.Jobs.Ref(namespace, after.Name)})
	}
	for _, workload := range waiting {
		if isNews {
			k.enqueue(task{Ref: workload})
		}
	}
}

// mayPrecedeItsWorkload is true of an unfinished Job of Helm or Argo CD, whose workload this replica may not know yet.
func mayPrecedeItsWorkload(run jobrun.Run) bool {
	return !run.HasEnded() && (run.Release != "" || run.Hook().IsHook() && !run.Hook().NeverDeployed())
}

// describe stores what a Job is, for replicas that start after it has gone.
func (k *Keeper) describe(ctx context.Context, job gates.Ref) error {
	runs := slices.DeleteFunc(k.Runs.Find(ctx, job.Namespace, job.Name, nil), func(run jobrun.Run) bool { return !run.Witnessed })
	if len(runs) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fillTimeout)
	defer cancel()
	_, err := k.typed.CoreV1().Events(job.Namespace).Create(ctx, runs[len(runs)-1].Event(job.Namespace), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
