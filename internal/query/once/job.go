package once

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
	"ready.io/readygate/pkg/gates/workload"
)

// releaseJob counts only the Jobs of one release.
type releaseJob struct {
	gates.Target
	countsDeleted bool   // also those that were deleted the moment they finished
	image         string // that the Job must run, if any
	installed     int64  // when the release was, in Unix time
	byHelm        bool
}

func (j releaseJob) part() part.Part {
	return part.Leaf(part.KeyOf(j), j.Kind, func(ctx context.Context, reader gates.Reader) gates.Result {
		return gates.OrExplain(j.check(ctx, reader))
	})
}

func (j releaseJob) check(ctx context.Context, reader gates.Reader) (gates.Result, error) {
	// Live ones are read first, so that one which goes meanwhile is in either, and considered last, so that they prevail.
	live, err := j.live(ctx, reader)
	if err != nil {
		return gates.Result{}, err
	}
	deleted := j.deleted(reader)
	var counting []*batchv1.Job
	var passedOver gates.Result
	for _, job := range slices.Concat(deleted, live) {
		gone := slices.Contains(deleted, job)
		if blocker := j.ofAnotherRelease(job, gone); blocker.State != "" {
			if !gone {
				passedOver = blocker
			}
			continue
		}
		if gone && wasRetried(job, slices.Concat(deleted, live)) {
			continue
		}
		if j.countsDeleted && (workload.JobCondition(job, batchv1.JobComplete) != nil || workload.JobCondition(job, batchv1.JobFailed) != nil) {
			job.DeletionTimestamp = nil
		}
		counting = append(slices.DeleteFunc(counting, func(earlier *batchv1.Job) bool { return earlier.Name == job.Name }), job)
	}

	var results []gates.Result
	for _, job := range counting {
		results = append(results, workload.JudgeJob(ctx, cause.For(reader, j.Target), job))
	}
	hint := workload.IfJobVanished
	if j.countsDeleted {
		hint = "It may be still to come. If it ran and was deleted while no injector was running, run it again."
	}
	switch {
	case len(results) > 0:
		return gates.AllOf(results...), nil
	case passedOver.State != "":
		return passedOver, nil
	case j.Selector != "":
		return workload.NoJobMatches(j.Target).WithHint("%s", hint), nil
	}
	return gates.NotFound(j.Object).WithHint("%s", hint), nil
}

// wasRetried is true of a failed Job if one was made since. One that ran beside it puts nothing right.
func wasRetried(job *batchv1.Job, all []*batchv1.Job) bool {
	failure := workload.JobCondition(job, batchv1.JobFailed)
	return failure != nil && slices.ContainsFunc(all, func(next *batchv1.Job) bool {
		return next != job && !next.CreationTimestamp.Before(&failure.LastTransitionTime)
	})
}

func (j releaseJob) live(ctx context.Context, reader gates.Reader) (live []*batchv1.Job, err error) {
	if j.Selector != "" {
		err = gates.List(ctx, reader, j.Object.Matching(j.Selector), func(job *batchv1.Job) { live = append(live, job) })
		return live, err
	}
	var job batchv1.Job
	if found, err := gates.Get(ctx, reader, j.Object, &job); !found {
		return nil, err
	}
	return []*batchv1.Job{&job}, nil
}

func (j releaseJob) deleted(reader gates.Reader) (matches []*batchv1.Job) {
	selector, err := labels.Parse(j.Selector)
	if !j.countsDeleted || err != nil {
		return nil
	}
	for _, text := range reader.DeletedJobs(j.Object.Namespace) {
		var job batchv1.Job
		if json.Unmarshal(text, &job) == nil && (j.Object.Name == "" || job.Name == j.Object.Name) && selector.Matches(labels.Set(job.Labels)) {
			matches = append(matches, &job)
		}
	}
	return matches
}

// ofAnotherRelease has no State for a Job that counts.
func (j releaseJob) ofAnotherRelease(job *batchv1.Job, gone bool) gates.Result {
	r, pod := gates.Jobs.Ref(job.Namespace, job.Name), &job.Spec.Template.Spec
	if j.image != "" && !slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(k corev1.Container) bool { return k.Image == j.image }) {
		return gates.Waits("JobImageDiffers", "%s does not run this pod's image, %s", r, gates.Quote(j.image)).
			WithHint("This release's Job is still to come. If it is a post-install or post-upgrade hook, Helm must not have --wait, --atomic or --rollback-on-failure.")
	}
	// Helm leaves a hook behind when it uninstalls, and the last installation's Job may have been seen to go.
	hook, install := hooks.Read(job.Annotations), hooks.ArgoSync
	if j.byHelm {
		install = hooks.HelmInstall
	}
	phase := hook.Phase(install)
	ended := slices.ContainsFunc(job.Status.Conditions, func(k batchv1.JobCondition) bool { return k.LastTransitionTime.Unix() >= j.installed })
	if phase != hooks.Before && (phase != hooks.Main && job.CreationTimestamp.Unix() < j.installed || gone && !ended) {
		return gates.Waits("JobOfEarlierInstall", "%s is a hook that ran before this pod's workload was installed", r).
			WithHint("This installation's is still to come, unless Helm waits for the pods first. Otherwise run the Job again.")
	}
	return gates.Result{}
}
