package gates

import (
	"context"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	queueLabel = "kueue.x-k8s.io/queue-name"
	helmHook   = "helm.sh/hook"
	argoHook   = "argocd.argoproj.io/hook"
)

const addOnce = "Add once=true, and image=same if the Job runs the app's image."

func (c *check) ifJobVanished() string {
	if c.r.Once {
		return "It may be still to come. If it ran and was deleted while no injector was running, run it again."
	}
	return "If it ran and was deleted, later pods wait for ever. " + addOnce
}

func (c *check) job(ctx context.Context) (Result, error) {
	if c.installed != 0 && !c.matched {
		return c.jobOfRelease(ctx)
	}
	if c.r.Selector == "" {
		var job batchv1.Job
		found, err := c.get(ctx, c.target, &job)
		switch {
		case err != nil:
			return Result{}, err
		case c.set.mayGo && (!found || job.DeletionTimestamp != nil && jobCondition(&job, batchv1.JobComplete) != nil):
			return idle("has a TTL and is gone, so how it ended is unknown"), nil
		case !found:
			result := c.missing(ctx, c.target)
			return result.withHint("%s%s", strings.TrimSuffix(result.Hint, notFound(c.target).Hint), c.ifJobVanished()), nil
		}
		return c.judgeJobWithCause(ctx, &job), nil
	}
	var live, deleted struct {
		names   []string
		results []Result
	}
	explained := map[string]bool{} // of the Jobs that block for one reason, the first has its cause looked up
	err := list(ctx, c, c.target.matching(c.r.Selector), func(job *batchv1.Job) {
		group := &live
		if job.DeletionTimestamp != nil {
			group = &deleted
		}
		result := c.judgeJob(job)
		if !explained[result.Reason] {
			explained[result.Reason] = true
			result = c.judgeJobWithCause(ctx, job)
		}
		group.names, group.results = append(group.names, job.Name), append(group.results, result)
	})
	// A Job that is being deleted matters only until it has a successor.
	if len(live.names) == 0 {
		live = deleted
	}
	if len(live.names) == 0 {
		return waiting(reasonNoMatch, "the selector matches no Job in namespace %s", c.namespace).withHint("%s", c.ifJobVanished()), err
	}
	result := AllOf(live.results...)
	if result.jobs = live.names; result.State != Ready {
		result.Evidence = evidence(result.jobs) // another Job is news to its own pods, whatever the message says
	}
	return result, err
}

func (c *check) judgeJobWithCause(ctx context.Context, job *batchv1.Job) Result {
	result := c.judgeJob(job)
	if result.Reason == "JobSuspended" || job.DeletionTimestamp != nil || job.Spec.Selector == nil {
		return result
	}
	return c.withCause(ctx, result, beneath{job.Namespace, metav1.FormatLabelSelector(job.Spec.Selector), job, &job.Spec.Template.Spec})
}

func (c *check) judgeJob(job *batchv1.Job) Result {
	r := jobs.ref(job.Namespace, job.Name)
	switch {
	case c.set.member && (job.Annotations[helmHook] != "" || job.Annotations[argoHook] != ""):
		return idle(isHook)
	case c.inSet() && ptr.Deref(job.Spec.Suspend, false) && job.Labels[queueLabel] == "" && jobCondition(job, batchv1.JobComplete) == nil:
		return idle("is suspended")
	}
	result := c.jobProgress(r, job)
	if cause := whyJobVanishes(job); cause != "" && !c.set.member && !c.r.Once {
		result.Notes = append(result.Notes, Note{Warning: true, Reason: "JobWillVanish", Message: fmt.Sprintf(
			"%s %s, so it will be deleted, and pods created after that will wait for ever. %s", r, cause, addOnce)})
	}
	return result
}

func (c *check) jobProgress(r ref, job *batchv1.Job) Result {
	see := r.kubectl("describe")
	switch failure := jobCondition(job, batchv1.JobFailed); {
	case job.DeletionTimestamp != nil:
		return terminating(r)
	case jobCondition(job, batchv1.JobComplete) != nil:
		return ready(job.UID)
	case failure != nil:
		return c.jobFailure(r, job, c.why(failure.Reason, failure.Message))
	case ptr.Deref(job.Spec.Suspend, false) && job.Labels[queueLabel] != "":
		return waiting("JobSuspended", "%s waits for admission by queue %s", r, job.Labels[queueLabel]).
			withHint("A pod keeps its quota while it waits here, so it may be what keeps the Job out; if so, give them different queues. See: %s", see)
	case ptr.Deref(job.Spec.Suspend, false):
		return waiting("JobSuspended", "%s is suspended", r).
			withHint("Resume it, or see what is meant to: %s", see)
	case job.Status.Active+job.Status.Succeeded+job.Status.Failed == 0:
		return waiting("JobNotStarted", "%s has no pods yet", r).withHint("If this lasts, see its events: %s", see)
	}
	return waiting("JobIncomplete", "%s has %d of %d completions (%d active, %d failed)",
		r, job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1), job.Status.Active, job.Status.Failed).
		withHint("Follow it: %s", see)
}

func (c *check) jobFailure(r ref, job *batchv1.Job, why string) Result {
	switch c.r.OnFailure {
	case "start":
		result := ready(job.UID)
		result.Notes = []Note{{Warning: true, Reason: "JobFailed", Message: fmt.Sprintf("%s failed%s, which on-failure=start accepts.", r, why)}}
		return result
	case "fail":
		return failed("JobFailed", "%s failed%s", r, why).withHint("See why: %s", r.kubectl("describe"))
	}
	return waiting("JobFailed", "%s failed%s", r, why).
		withHint("Mend it and create it again, or set on-failure=fail or start. See why: %s", r.kubectl("describe"))
}

func jobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	for _, c := range job.Status.Conditions {
		if c.Type == conditionType && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

func whyJobVanishes(job *batchv1.Job) string {
	switch {
	case job.Spec.TTLSecondsAfterFinished != nil:
		return "has ttlSecondsAfterFinished"
	case job.Annotations[helmHook] != "":
		return "is a Helm hook"
	case strings.Contains(job.Annotations["argocd.argoproj.io/hook-delete-policy"], "HookSucceeded"):
		return "is an Argo CD hook"
	}
	return ""
}
