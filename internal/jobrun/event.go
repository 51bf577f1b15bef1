package jobrun

import (
	"cmp"
	"encoding/json"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
)

// CompletedEvent is the reason with which the Job controller reports that a Job has completed.
const CompletedEvent = "Completed"

// FailureEvents are the reasons with which it reports that a Job has failed for good.
var FailureEvents = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonFailedIndexes,
}

const runAnnotation = names.Prefix + "job"

// Event describes the run to an injector that starts after the Job has gone. The Job controller's own Events say how
// a Job ended, but not what it was. Every replica gives it the same name, so it is stored once.
func (r Run) Event(namespace string) *corev1.Event {
	description, _ := json.Marshal(r)
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "readygate." + string(r.UID), Annotations: map[string]string{runAnnotation: string(description)},
		},
		InvolvedObject: corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: namespace, Name: r.Name, UID: r.UID},
		Source:         corev1.EventSource{Component: "readygate"},
		Type:           corev1.EventTypeNormal, Reason: reasons.Noted, Message: "Pods that wait for this Job can still tell it apart after it is deleted",
		FirstTimestamp: r.Created, LastTimestamp: r.Created, Count: 1,
	}
}

// FromEvent returns what an Event about a Job tells, if anything.
func FromEvent(e *corev1.Event) (run Run, tells bool) {
	job := e.InvolvedObject
	if description, ours := e.Annotations[runAnnotation]; ours {
		err := json.Unmarshal([]byte(description), &run)
		run.HelmEvents, run.ArgoPhases = bounded(run.HelmEvents), bounded(run.ArgoPhases)
		run.Gone = true
		return run, err == nil && run.UID == job.UID && run.Name == job.Name && len(run.Release)+len(run.Instance) <= 2*maxName
	}
	failed := slices.Contains(FailureEvents, e.Reason)
	ended := cmp.Or(e.FirstTimestamp, e.CreationTimestamp)
	return Run{JobRun: v1alpha1.JobRun{Name: job.Name, UID: job.UID, Ended: ended, Failed: failed}, Gone: true}, failed || e.Reason == CompletedEvent
}
