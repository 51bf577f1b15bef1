package workload

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// QueueLabel names the Kueue queue that admits a Job or a pod.
const QueueLabel = "kueue.x-k8s.io/queue-name"

// Job serves job: where no workload asks, so only the Jobs that exist count.
func Job(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var live, deleted []gates.Result
	err := EachJob(ctx, reader, t, func(job *batchv1.Job, result gates.Result) {
		if job.DeletionTimestamp == nil {
			live = append(live, result)
		} else {
			deleted = append(deleted, result)
		}
	})
	switch {
	case err != nil:
		return gates.Result{}, err
	case len(live) > 0:
		return gates.AllOf(live...), nil
	case len(deleted) > 0: // a Job that is being deleted matters only until it has a successor
		return gates.AllOf(deleted...), nil
	}
	return NoJob(ctx, reader, t), nil
}

// EachJob judges the Job that a target names, or those that it selects.
func EachJob(ctx context.Context, reader gates.Reader, t gates.Target, each func(*batchv1.Job, gates.Result)) error {
	if t.Selector == "" {
		var job batchv1.Job
		found, err := gates.Get(ctx, reader, t.Object, &job)
		if found {
			each(&job, judgeJob(ctx, cause.For(reader, t), &job))
		}
		return err
	}
	explained := map[string]bool{} // of the Jobs that block for one reason, the first has its cause looked up
	return gates.List(ctx, reader, t.Object.Matching(t.Selector), func(job *batchv1.Job) {
		reason := jobProgress(job).Reason
		t.Brief, explained[reason] = explained[reason], true
		each(job, judgeJob(ctx, cause.For(reader, t), job))
	})
}

// NoJob is the blocker for a target that has no Job.
func NoJob(ctx context.Context, reader gates.Reader, t gates.Target) gates.Result {
	const hint = "The Job may not have been created yet. If it ran and was deleted, create it again."
	if t.Selector == "" {
		return gates.Missing(ctx, reader, t).WithHint(hint)
	}
	return gates.Waits(gates.ReasonNoMatch, "the selector matches no Job in namespace %s", t.Object.Namespace).WithHint(hint)
}

func judgeJob(ctx context.Context, search cause.Search, job *batchv1.Job) gates.Result {
	r := gates.Jobs.Ref(job.Namespace, job.Name)
	result := jobProgress(job)
	if result.State == gates.Ready {
		return result
	}
	result.Object, result.Evidence = r, string(job.UID)
	if ptr.Deref(job.Spec.Suspend, false) || job.DeletionTimestamp != nil || job.Spec.Selector == nil {
		return result
	}
	pods := gates.Pods.Ref(job.Namespace, "").Matching(metav1.FormatLabelSelector(job.Spec.Selector))
	return search.Add(ctx, result, search.Among(ctx, pods, &cause.Workload{Object: job, Template: &job.Spec.Template.Spec}))
}

func jobProgress(job *batchv1.Job) gates.Result {
	r := gates.Jobs.Ref(job.Namespace, job.Name)
	switch failure := JobCondition(job, batchv1.JobFailed); {
	case job.DeletionTimestamp != nil:
		return gates.Terminating(r)
	case JobCondition(job, batchv1.JobComplete) != nil:
		return gates.Holds(job.UID)
	case failure != nil:
		return gates.Waits(reasons.JobFailed, "%s failed", r).Quoting(r, failure.Reason, failure.Message).
			WithHint("Fix the cause, then delete the Job and create it again. See why: %s", r.Describe()).ForGood()
	case ptr.Deref(job.Spec.Suspend, false) && job.Labels[QueueLabel] != "":
		return gates.Waits(reasons.JobSuspended, "%s waits for admission by queue %s", r, job.Labels[QueueLabel]).
			WithHint("A waiting pod keeps its share of the queue's quota, which may leave too little for the Job; if so, give them different queues. See: %s", r.Describe())
	case ptr.Deref(job.Spec.Suspend, false):
		return gates.Waits(reasons.JobSuspended, "%s is suspended", r).WithHint("Resume it by setting spec.suspend to false, or see what should resume it: %s", r.Describe()).Intended("is suspended")
	case job.Status.Active+job.Status.Succeeded+job.Status.Failed == 0:
		return gates.Waits(reasons.JobNotStarted, "%s has no pods yet", r).WithHint("If this lasts, see its events: %s", r.Describe())
	}
	return gates.Waits(reasons.JobIncomplete, "%s has %d of %d completions (%d active, %d failed)",
		r, job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1), job.Status.Active, job.Status.Failed).
		WithHint("Follow it: %s", r.Describe())
}

// JobCondition returns the condition of a type if it is True, and otherwise nil.
func JobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for _, c := range job.Status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}
