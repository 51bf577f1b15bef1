package gates

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
)

// jobWitness is a Cluster that has seen Jobs go.
type jobWitness interface {
	// DeletedJobs returns the last JSON of finished Jobs that were deleted, oldest first.
	DeletedJobs(namespace string) [][]byte
}

// jobOfRelease serves once=true and image=same. It counts only the Jobs of the waiting pod's own release, and with
// once=true also those that were deleted the moment they finished.
func (c *check) jobOfRelease(ctx context.Context) (Result, error) {
	latest := map[string]*batchv1.Job{}
	var names []string
	var passedOver Result
	consider := func(job *batchv1.Job, gone bool) {
		if blocker := c.ofAnotherRelease(job, gone); blocker.State != "" {
			if !gone {
				passedOver = blocker
			}
			return
		}
		if c.r.Once && (jobCondition(job, batchv1.JobComplete) != nil || jobCondition(job, batchv1.JobFailed) != nil) {
			job.DeletionTimestamp = nil
		}
		if latest[job.Name] == nil {
			names = append(names, job.Name)
		}
		latest[job.Name] = job
	}

	// Live ones are read first, so that one which goes meanwhile is in either, and considered last, so that they prevail.
	var live []*batchv1.Job
	var err error
	if c.r.Selector != "" {
		err = list(ctx, c, c.target.matching(c.r.Selector), func(job *batchv1.Job) { live = append(live, job) })
	} else {
		var job batchv1.Job
		var found bool
		if found, err = c.get(ctx, c.target, &job); found {
			live = append(live, &job)
		}
	}
	if err != nil {
		return Result{}, err
	}
	deleted := c.deletedJobs()
	for _, job := range deleted {
		// A failure is put right only by a Job made since, and not by one that ran beside it.
		failure := jobCondition(job, batchv1.JobFailed)
		if failure == nil || !slices.ContainsFunc(slices.Concat(deleted, live), func(next *batchv1.Job) bool {
			return next != job && !next.CreationTimestamp.Before(&failure.LastTransitionTime)
		}) {
			consider(job, true)
		}
	}
	for _, job := range live {
		consider(job, false)
	}

	var parts []Result
	for _, name := range names {
		parts = append(parts, c.judgeJobWithCause(ctx, latest[name]))
	}
	switch {
	case len(parts) > 0:
		result := AllOf(parts...)
		result.jobs = names
		return result, nil
	case passedOver.State != "":
		return passedOver, nil
	case c.r.Selector != "":
		return waiting(reasonNoMatch, "the selector matches no Job in namespace %s", c.namespace).withHint("%s", c.ifJobVanished()), nil
	}
	return notFound(c.target).withHint("%s", c.ifJobVanished()), nil
}

func (c *check) deletedJobs() (matches []*batchv1.Job) {
	witness, ok := c.cluster.(jobWitness)
	selector, err := labels.Parse(c.r.Selector)
	if !ok || !c.r.Once || err != nil {
		return nil
	}
	for _, text := range witness.DeletedJobs(c.namespace) {
		var job batchv1.Job
		if json.Unmarshal(text, &job) == nil && (c.r.Name == "" || job.Name == c.r.Name) && selector.Matches(labels.Set(job.Labels)) {
			matches = append(matches, &job)
		}
	}
	return matches
}

// ofAnotherRelease has no State for a Job that counts.
func (c *check) ofAnotherRelease(job *batchv1.Job, gone bool) Result {
	r, pod := jobs.ref(job.Namespace, job.Name), &job.Spec.Template.Spec
	if c.image != "" && !slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(k corev1.Container) bool { return k.Image == c.image }) {
		return waiting("JobImageDiffers", "%s does not run this pod's image, %s", r, quote(c.image)).
			withHint("This release's Job is still to come. If it is a post-install or post-upgrade hook, Helm must not have --wait, --atomic or --rollback-on-failure.")
	}
	// Helm leaves a hook behind when it uninstalls, and the last installation's Job may have been seen to go.
	// Argo CD runs a pre-upgrade hook on the first sync too.
	hooks := job.Annotations[helmHook] + job.Annotations[argoHook]
	comesFirst := strings.Contains(hooks, "pre-install") || strings.Contains(hooks, "PreSync") || !c.byHelm && strings.Contains(hooks, "pre-upgrade")
	comesAfter := job.Annotations[helmHook] != "" || strings.Contains(hooks, "PostSync")
	ended := slices.ContainsFunc(job.Status.Conditions, func(k batchv1.JobCondition) bool { return k.LastTransitionTime.Unix() >= c.installed })
	if !comesFirst && (comesAfter && job.CreationTimestamp.Unix() < c.installed || gone && !ended) {
		return waiting("JobOfEarlierInstall", "%s is a hook that ran before this pod's workload was installed", r).
			withHint("This installation's is still to come, unless Helm waits for the pods first. Otherwise run the Job again.")
	}
	return Result{}
}
