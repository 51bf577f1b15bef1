package set

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/query/once"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
	"ready.io/readygate/pkg/gates/workload"
)

const (
	// eventLifetime is the API server's default.
	eventLifetime = time.Hour
	maxWitnesses  = 32

	completed, failed, unfinished = "completed", "failed", "unfinished"
	// outdated is the outcome of a Job that is not the one in the manifest, however it ended.
	outdated = "outdated"
)

// jobWithTTL is deleted when it has ended, so it passes on a sign that it completed. Its witnesses are other
// objects that were written when it was.
type jobWithTTL struct{ witnesses []gates.Ref }

func (j jobWithTTL) interpret(ctx context.Context, reader gates.Reader, r gates.Ref, result gates.Result) gates.Result {
	var job batchv1.Job
	var outcome string
	if result.Reason == reasons.NotApplied {
		outcome = outdated
	} else if result.Reason != gates.ReasonNotFound {
		if found, _ := gates.Get(ctx, reader, r, &job); found {
			outcome = outcomeOf(&job)
		}
	}
	outcome = reader.LastSeen(r.String(), outcome)
	if result.Reason != gates.ReasonNotFound && job.DeletionTimestamp == nil {
		return result
	}
	var why corev1.Event
	if outcome == "" || outcome == unfinished {
		outcome, why = lastOutcome(ctx, reader, r)
	}
	switch {
	case outcome == completed:
		return gates.Holds()
	case outcome == failed:
		return failedAndGone(r, why)
	case outcome == outdated:
		return gates.Waits(gates.ReasonNotFound, "%s was deleted before it was updated to its manifest", r).WithHint("Apply the manifest again.")
	case outcome == "" && j.outlivedEvents(ctx, reader):
		return idle("has a TTL, and was applied too long ago for an Event to tell how it ended")
	}
	return gates.Waits(gates.ReasonNotFound, "%s does not exist, and no Event or record shows that it completed", r).
		WithHint("Create it. If it has run, see how it ended: %s", gates.Kubectl(r.Namespace, "events", "--for", "job/"+r.Name)).Polled()
}

// hookJob counts if it exists, or if it is gone and its Events show that it failed.
type hookJob struct{}

func (hookJob) interpret(ctx context.Context, reader gates.Reader, r gates.Ref, result gates.Result) gates.Result {
	if result.Reason == gates.ReasonNotFound {
		if outcome, why := lastOutcome(ctx, reader, r); outcome == failed {
			return failedAndGone(r, why)
		}
	}
	return optional(IsHook).interpret(ctx, reader, r, result)
}

func failedAndGone(r gates.Ref, why corev1.Event) gates.Result {
	return gates.Waits(reasons.JobFailed, "%s failed, and has been deleted since", r).Quoting(r, why.Reason, why.Message).
		WithHint("Fix the cause, and create the Job again.").ForGood()
}

func outcomeOf(job *batchv1.Job) string {
	switch {
	case workload.JobCondition(job, batchv1.JobComplete) != nil:
		return completed
	case workload.JobCondition(job, batchv1.JobFailed) != nil:
		return failed
	}
	return unfinished
}

// lastOutcome tells how the newest Job of a name ended. It is empty if nothing is left of any.
func lastOutcome(ctx context.Context, reader gates.Reader, r gates.Ref) (outcome string, why corev1.Event) {
	var events []corev1.Event
	_ = gates.List(ctx, reader, gates.Objects{Resource: gates.Events.GroupVersionResource, Namespace: r.Namespace, AboutName: r.Name}, func(e *corev1.Event) {
		if e.InvolvedObject.Kind == r.Resource.Kind && e.InvolvedObject.Name == r.Name && e.Source.Component != "readygate" {
			events = append(events, *e)
		}
	})
	if len(events) == 0 {
		if once.Recorded(ctx, reader, r) {
			return completed, why
		}
		return "", why
	}
	// Times are in whole seconds. The names end in a finer one, and the list is in their order.
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return cause.TimeOf(&a).Compare(cause.TimeOf(&b)) })
	newest := events[len(events)-1].InvolvedObject.UID
	for _, e := range events {
		switch {
		case e.InvolvedObject.UID != newest:
		case e.Reason == jobrun.CompletedEvent:
			return completed, e
		case slices.Contains(jobrun.FailureEvents, e.Reason):
			return failed, e
		}
	}
	return unfinished, why
}

// outlivedEvents reports whether the set was last applied so long ago that the Job's Events would have expired.
func (j jobWithTTL) outlivedEvents(ctx context.Context, reader gates.Reader) (old bool) {
	byApplier := func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource == "" && e.Manager != "kube-controller-manager"
	}
	for _, r := range j.witnesses {
		var witness metav1.PartialObjectMetadata
		found, _ := gates.Get(ctx, reader, r, &witness)
		written := gates.LastWrite(&witness, byApplier)
		if written.IsZero() {
			written = witness.CreationTimestamp.Time
		}
		if found && gates.Age(reader, written) < eventLifetime {
			return false
		}
		old = old || found
	}
	return old
}
