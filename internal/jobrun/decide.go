package jobrun

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
)

// Settle is how long after a workload a tool may still create the Job that goes with it. Where nothing says that
// a new Job will come, an earlier one counts only after this time.
const Settle = 5 * time.Second

// Question is what a workload's pods wait for.
type Question struct {
	Rollout
	BySelector bool
	// Elsewhere means that the Job is in another namespace.
	Elsewhere bool
	// Image is the one that image=same asks for.
	Image string
	Once  bool
}

// Evidence is all that is known of the Jobs that a requirement names.
type Evidence struct {
	// Live are in the cluster now. Seen are those that this process has learnt of, from watches and Events.
	Live, Seen []Run
	// Recorded are from the workload's record, which was made at RecordedSince.
	Recorded      []v1alpha1.RecordedTemplate
	RecordedSince time.Time
	// Installed is the age of the workload's whole release, if [Question.NeedsInstalled] asks for it.
	Installed time.Time
	// Settled means that the rollout is at least [Settle] old.
	Settled bool
}

// Decision has at most one of its fields set.
type Decision struct {
	// Remembered answers the question from the record.
	Remembered *v1alpha1.RecordedTemplate
	// Counting must all have completed. The newest is last.
	Counting []Run
	// PassedOver is the newest Job that does not count.
	PassedOver *Run
}

// Decide says which Jobs the question is about.
func Decide(q Question, e Evidence) Decision {
	remembered := q.remembered(e)
	if remembered != nil && !remembered.Job.Failed {
		if again := q.runningAgain(e, remembered); len(again) > 0 {
			return Decision{Counting: again}
		}
		return Decision{Remembered: remembered}
	}

	var d Decision
	timeline := newTimeline(q, e)
	all := q.runs(e)
	for _, run := range all {
		if q.hasImage(run.Images...) && timeline.counts(run) {
			d.Counting = append(d.Counting, run)
		} else {
			d.PassedOver = &run
		}
	}
	d.Counting = timeline.withoutSuperseded(d.Counting, all)
	switch {
	case remembered != nil && (len(d.Counting) == 0 || slices.ContainsFunc(d.Counting, func(r Run) bool { return !r.Completed() })):
		return Decision{Remembered: remembered}
	case len(d.Counting) > 0:
		d.PassedOver = nil
	}
	return d
}

// Templates are what to record once a Job has been found to count.
func (q Question) Templates(job v1alpha1.JobRun) (templates []v1alpha1.RecordedTemplate) {
	if q.Elsewhere && q.isOfAnotherRelease(Run{JobRun: job}) {
		job.HelmEvents, job.ArgoPhases, job.Release, job.Instance = nil, nil, "", "" // whoever reads the record may not read the Job
	}
	deployed := q.Deployed
	if deployed.IsZero() {
		deployed = q.Born
	}
	for _, digest := range slices.Compact([]string{q.Digest, q.DeployedDigest}) {
		templates = append(templates, v1alpha1.RecordedTemplate{Digest: digest, Deployed: metav1.NewTime(deployed), Image: q.Image, Job: job})
	}
	return templates
}

func (q Question) hasImage(images ...string) bool {
	return q.Image == "" || slices.Contains(images, q.Image)
}

// remembered finds the template in the record: as it is, as after a restart or a rollback, or as it was before an edit by hand.
func (q Question) remembered(e Evidence) (found *v1alpha1.RecordedTemplate) {
	for _, t := range e.Recorded {
		same := t.Digest == q.Digest || t.Digest == q.DeployedDigest || q.Once && q.Image == ""
		edited := q.Tool != OtherTool && t.Deployed.Time.Equal(q.Deployed) && (q.Edited || q.lostAField(e))
		if (same || edited) && q.hasImage(t.Image) && (found == nil || found.Job.Failed) {
			found = &t
		}
	}
	return found
}

// lostAField is true of a template that changed with no trace in managedFields, as when a field is only removed.
// That may have been the tool's doing, so a Job is given time to come.
func (q Question) lostAField(e Evidence) bool {
	came := slices.ContainsFunc(slices.Concat(e.Live, e.Seen), func(r Run) bool { return !r.Time().Before(q.Born.Add(-time.Second)) })
	return q.Born.After(q.Deployed.Add(time.Second)) && e.Settled && !came
}

// runningAgain returns the Jobs that are at work for the workload's present template, as in an upgrade that changes only a ConfigMap.
// A hook that runs before an upgrade is at work for the next template.
func (q Question) runningAgain(e Evidence, remembered *v1alpha1.RecordedTemplate) (running []Run) {
	rolledBack := remembered.Job.UID != e.Recorded[len(e.Recorded)-1].Job.UID
	if q.Once || q.Deployed.IsZero() || rolledBack {
		return nil
	}
	for _, run := range e.Live {
		if !run.HasEnded() && !run.Gone && !run.Time().Before(q.Deployed) && !q.precedesUpgrades(run) && q.hasImage(run.Images...) {
			running = append(running, run)
		}
	}
	return running
}

// runs returns the newest Job of each name, oldest first. Under image=same, one with the image is preferred.
func (q Question) runs(e Evidence) []Run {
	var all []Run
	add := func(run Run) {
		if i := slices.IndexFunc(all, func(r Run) bool { return r.UID == run.UID }); i >= 0 {
			run = all[i].With(run)
			all = slices.Delete(all, i, i+1)
		}
		all = append(all, run)
	}
	for _, t := range e.Recorded {
		if t.Job.UID != "" {
			add(Run{JobRun: t.Job, Images: []string{t.Image}, Gone: true})
		}
	}
	for _, run := range e.Seen {
		run.Gone = true // unless it is among the live ones
		add(run)
	}
	slices.SortStableFunc(all, func(a, b Run) int { return a.Time().Compare(b.Time()) })
	for _, run := range slices.SortedStableFunc(slices.Values(e.Live), func(a, b Run) int { return a.Time().Compare(b.Time()) }) {
		add(run)
	}

	var newest []Run
	for _, run := range all {
		newest = slices.DeleteFunc(newest, func(earlier Run) bool {
			return earlier.Name == run.Name && (q.hasImage(run.Images...) || !q.hasImage(earlier.Images...))
		})
		newest = append(newest, run)
	}
	return newest
}
