// Package jobrun decides which run of a Job counts for a workload's pod template. It does no I/O.
package jobrun

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/sanitize"
)

const (
	releaseAnnotation = "meta.helm.sh/release-name"
	instanceLabel     = "app.kubernetes.io/instance"

	// These bound what a tenant's annotations add to a record.
	maxHookEvents = 12
	maxName       = 64
)

// Run is one Job, which may be gone.
type Run struct {
	v1alpha1.JobRun
	Labels map[string]string `json:"labels,omitempty"`
	Images []string          `json:"images,omitempty"`
	HasTTL bool              `json:"hasTTL,omitempty"`

	// Gone means that the Job has been deleted, or is being.
	Gone bool `json:"-"`
	// Witnessed means that this process saw the Job itself, and has therefore seen any workload go since.
	Witnessed bool `json:"-"`
	// Spent means that a workload which named the Job was deleted after it, so that it is of an earlier installation.
	Spent bool `json:"-"`
}

// Of reads a Job.
func Of(job *batchv1.Job) Run {
	hook := hooks.Read(job.Annotations)
	run := Run{
		JobRun: v1alpha1.JobRun{
			Name: job.Name, UID: job.UID, Created: job.CreationTimestamp, Instance: job.Labels[instanceLabel],
			HelmEvents: bounded(hook.HelmEvents), ArgoPhases: bounded(hook.ArgoPhases), Release: sanitize.Clip(job.Annotations[releaseAnnotation], maxName),
		},
		Labels: job.Labels, HasTTL: job.Spec.TTLSecondsAfterFinished != nil, Gone: job.DeletionTimestamp != nil, Witnessed: true,
	}
	for _, c := range slices.Concat(job.Spec.Template.Spec.InitContainers, job.Spec.Template.Spec.Containers) {
		run.Images = append(run.Images, c.Image)
	}
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			run.Ended, run.Failed = cmp.Or(c.LastTransitionTime, job.CreationTimestamp), c.Type == batchv1.JobFailed
		}
	}
	return run
}

func bounded(events []string) (kept []string) {
	for _, event := range events[:min(len(events), maxHookEvents)] {
		kept = append(kept, sanitize.Clip(event, maxName))
	}
	return kept
}

// With adds what another source knows of the same Job.
func (r Run) With(other Run) Run {
	merged := r
	if other.Identified() && (other.Witnessed || !r.Identified()) {
		merged = other
	}
	ending := r
	if other.HasEnded() && (other.Witnessed || !r.HasEnded()) {
		ending = other
	}
	merged.Ended, merged.Failed = ending.Ended, ending.Failed
	merged.Spent = r.Spent || other.Spent
	return merged
}

// Identified is false if only the Job controller's Events told of the Job, so that its labels, hooks and images are unknown.
func (r Run) Identified() bool { return !r.Created.IsZero() }

// HasEnded is true of a Job that completed or failed.
func (r Run) HasEnded() bool { return !r.Ended.IsZero() }

// Completed is true of a Job that ended well.
func (r Run) Completed() bool { return r.HasEnded() && !r.Failed }

// Hook says when Helm or Argo CD runs the Job.
func (r Run) Hook() hooks.Hook { return hooks.Hook{HelmEvents: r.HelmEvents, ArgoPhases: r.ArgoPhases} }

// MayVanish reports whether the Job is one that a controller or an upgrade deletes.
func (r Run) MayVanish() bool { return r.HasTTL || r.Hook().IsHook() || r.Release != "" }

// Time orders runs: when the Job was created or, failing that, when it ended.
func (r Run) Time() time.Time { return cmp.Or(r.Created, r.Ended).Time }

// Matches reports whether the run has the name or, with no name, the labels.
func (r Run) Matches(name string, selector labels.Selector) bool {
	if name != "" {
		return r.Name == name
	}
	return r.Identified() && selector.Matches(labels.Set(r.Labels))
}
