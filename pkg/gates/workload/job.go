package workload

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

const (
	// QueueLabel names the Kueue queue that admits a Job or a pod.
	QueueLabel = "kueue.x-k8s.io/queue-name"
	// ReasonJobWillVanish marks the note on a Job that is deleted after it has run.
	ReasonJobWillVanish = "JobWillVanish"

	addOnce = "Add once=true, and image=same if the Job runs the app's image."
	// IfJobVanished is the hint for a Job that is missing.
	IfJobVanished = "If it ran and was deleted, later pods wait for ever. " + addOnce
)

// Job serves job:.
func Job(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	if t.Selector != "" {
		return selectedJobs(ctx, reader, t)
	}
	var job batchv1.Job
	switch found, err := gates.Get(ctx, reader, t.Object, &job); {
	case err != nil:
		return gates.Result{}, err
	case !found:
		return gates.Missing(ctx, reader, t).WithHint(IfJobVanished), nil
	}
	return JudgeJob(ctx, cause.For(reader, t), &job), nil
}

func selectedJobs(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var live, deleted []gates.Result
	explained := map[string]bool{} // of the Jobs that block for one reason, the first has its cause looked up
	err := gates.List(ctx, reader, t.Object.Matching(t.Selector), func(job *batchv1.Job) {
		reason := jobProgress(job).Reason
		t.Brief, explained[reason] = explained[reason], true
		result := JudgeJob(ctx, cause.For(reader, t), job)
		if job.DeletionTimestamp == nil {
			live = append(live, result)
		} else {
			deleted = append(deleted, result)
		}
	})
	switch {
	case len(live) > 0:
		return gates.AllOf(live...), err
	case len(deleted) > 0: // a Job that is being deleted matters only until it has a successor
		return gates.AllOf(deleted...), err
	}
	return NoJobMatches(t).WithHint(IfJobVanished), err
}

// NoJobMatches is the blocker for a selector, without a hint.
func NoJobMatches(t gates.Target) gates.Result {
	return gates.Waits(gates.ReasonNoMatch, "the selector matches no Job in namespace %s", t.Object.Namespace)
}

// JudgeJob holds for a Job that has completed.
func JudgeJob(ctx context.Context, search cause.Search, job *batchv1.Job) gates.Result {
	r := gates.Jobs.Ref(job.Namespace, job.Name)
	result := jobProgress(job)
	if why := whyJobVanishes(job); why != "" {
		result.Notes = []gates.Note{{Warning: true, Reason: ReasonJobWillVanish, Message: fmt.Sprintf(
			"%s %s, so it will be deleted, and pods created after that will wait for ever. %s", r, why, addOnce)}}
	}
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
		return gates.Waits("JobFailed", "%s failed", r).Quoting(r, failure.Reason, failure.Message).
			WithHint("Mend it and create it again. See why: %s", r.Describe()).ForGood()
	case ptr.Deref(job.Spec.Suspend, false) && job.Labels[QueueLabel] != "":
		return gates.Waits("JobSuspended", "%s waits for admission by queue %s", r, job.Labels[QueueLabel]).
			WithHint("A pod keeps its quota while it waits here, so it may be what keeps the Job out; if so, give them different queues. See: %s", r.Describe())
	case ptr.Deref(job.Spec.Suspend, false):
		return gates.Waits("JobSuspended", "%s is suspended", r).WithHint("Resume it, or see what is meant to: %s", r.Describe()).Intended("is suspended")
	case job.Status.Active+job.Status.Succeeded+job.Status.Failed == 0:
		return gates.Waits("JobNotStarted", "%s has no pods yet", r).WithHint("If this lasts, see its events: %s", r.Describe())
	}
	return gates.Waits("JobIncomplete", "%s has %d of %d completions (%d active, %d failed)",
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

func whyJobVanishes(job *batchv1.Job) string {
	switch hook := hooks.Read(job.Annotations); {
	case job.Spec.TTLSecondsAfterFinished != nil:
		return "has ttlSecondsAfterFinished"
	case hook.IsHelmHook():
		return "is a Helm hook"
	case hook.DeletedOnSuccess:
		return "is an Argo CD hook"
	}
	return ""
}
