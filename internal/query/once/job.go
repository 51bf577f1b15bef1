package once

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/workload"
	"ready.io/readygate/pkg/requires"
)

// jobWait is one template's wait for the Jobs that a requirement names.
type jobWait struct {
	requirement requires.Requirement
	target      gates.Target
	workload    Workload
	question    jobrun.Question
}

// ForJobs returns the part that answers job: for the pods of one template. It reads what is particular to the workload.
// The Jobs themselves are read by a further part, which all workloads share.
func ForJobs(r requires.Requirement, t gates.Target, w Workload) part.Part {
	j := jobWait{r, t, w, jobrun.Question{
		Rollout: w.Rollout, BySelector: t.Selector != "", Elsewhere: t.Object.Namespace != w.namespace, Image: w.image, Once: r.Once,
	}}
	return part.Part{
		Key: part.KeyOf("jobs", r, t, w.Key()), Join: j.join,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			own, isAnswer, err := j.gather(ctx, reader)
			if isAnswer || err != nil {
				return gates.OrExplain(own, err), nil
			}
			return own, []part.Part{liveJobs(t)}
		},
	}
}

// Key is equal for workloads of which the same is known.
func (w Workload) Key() part.Key {
	w.Created, w.Deployed, w.Born = w.Created.UTC(), w.Deployed.UTC(), w.Born.UTC()
	return part.KeyOf(w)
}

// gather finds the evidence that outlives a Job, unless that answers the question whatever Jobs there are.
func (j jobWait) gather(ctx context.Context, reader gates.Reader) (own gates.Result, isAnswer bool, err error) {
	w, q := j.workload, j.question
	stored, err := j.storedRecord(ctx, reader)
	if err != nil {
		return own, false, err
	}
	var e jobrun.Evidence
	if stored != nil {
		e.Recorded, e.RecordedSince = stored.Spec.Templates, stored.CreationTimestamp.Time
	}
	if slices.Contains(strings.Split(w.accepted, ","), j.acceptance()) {
		own.State, own.Message, own.Remember = gates.Ready, "accepted by hand", j.remember(v1alpha1.JobRun{}, stored, false)
		return own, true, nil
	}
	if q.Once && !slices.ContainsFunc(e.Recorded, func(t v1alpha1.RecordedTemplate) bool { return t.Image == q.Image }) {
		if old, err := w.recordByUID(ctx, reader, j.requirement); err != nil {
			return own, false, err
		} else if old != nil {
			return j.carryOver(old, stored), true, nil
		}
	}

	e.Seen = reader.JobRuns(ctx, j.jobs())
	if q.NeedsInstalled(e) {
		e.Installed, err = w.installedAt(ctx, reader)
	}
	if err == nil && w.owner.Name != "" && q.NeedsPredecessor(e) {
		var had bool
		had, err = w.hadPredecessor(ctx, reader)
		for i := range e.Seen {
			e.Seen[i].Spent = e.Seen[i].Spent || had && !e.Seen[i].Witnessed
		}
	}
	e.Settled = reader.Lasted("rollout", gates.Age(reader, j.lastChange()), jobrun.Settle)
	// A result that blocks is checked again when the time is up. No waiter sees this one.
	own = gates.Holds()
	if !e.Settled && len(e.Seen)+len(e.Recorded) > 0 {
		own = gates.Waits(reasons.JobOfEarlierRelease, "this rollout may be about to create a newer Job")
	}
	own.Jobs, own.Remember = &e, &gates.Memory{Stored: stored}
	return own, false, err
}

func (j jobWait) jobs() gates.Objects {
	o := j.target.Object.Objects()
	o.Selector = j.target.Selector
	return o
}

func (j jobWait) storedRecord(ctx context.Context, reader gates.Reader) (*v1alpha1.ReadyRecord, error) {
	if j.workload.owner == (Owner{}) {
		return nil, nil
	}
	stored, err := readRecord(ctx, reader, j.workload.newRecord(j.requirement))
	if apierrors.IsNotFound(err) && !j.requirement.Once {
		return nil, nil // without the CRD, a Job that stays can still be waited for
	}
	return stored, err
}

// carryOver honours a record that lists no templates, and takes it to be about the present one.
func (j jobWait) carryOver(old, stored *v1alpha1.ReadyRecord) gates.Result {
	result := remembered(old.CreationTimestamp.Time)
	if held := requirementOf(old); held.OnFailure != acceptFailure {
		result.Remember = j.remember(v1alpha1.JobRun{Name: held.Name}, stored, false)
	}
	return result
}

func (j jobWait) remember(job v1alpha1.JobRun, stored *v1alpha1.ReadyRecord, needed bool) *gates.Memory {
	record := j.workload.newRecord(j.requirement)
	record.Spec.Templates = j.question.Templates(job)
	return j.workload.toWrite(record, stored, needed)
}

// acceptance is the value with which a person says that the Job has run for this template, and for no later one.
func (j jobWait) acceptance() string {
	return shortDigest(waitedFor(j.requirement, j.workload.namespace), j.workload.Digest)
}

// liveJobs has a child for each Job, in the order of its runs. With no Job, it has the blocker that says so.
func liveJobs(t gates.Target) part.Part {
	return part.Leaf(part.KeyOf("live jobs", t), t.Kind, func(ctx context.Context, reader gates.Reader) gates.Result {
		result := gates.Holds()
		var e jobrun.Evidence
		err := workload.EachJob(ctx, reader, t, func(job *batchv1.Job, judged gates.Result) {
			e.Live, result.Children = append(e.Live, jobrun.Of(job)), append(result.Children, gates.Child{Result: judged})
		})
		if err != nil {
			return gates.OrExplain(result, err)
		}
		if len(e.Live) == 0 {
			result = workload.NoJob(ctx, reader, t)
		}
		result.Jobs = &e
		return result
	})
}

func (j jobWait) join(own gates.Result, further []gates.Result) gates.Result {
	live, stored := further[0], own.Remember.Stored
	if live.Jobs == nil { // not read yet, or unreadable
		return live
	}
	e := *own.Jobs
	e.Live = live.Jobs.Live
	d := jobrun.Decide(j.question, e)

	var result gates.Result
	switch {
	case d.Remembered != nil && d.Remembered.Job.Failed:
		result = j.deleted(jobrun.Run{JobRun: d.Remembered.Job})
		result.Remember = j.remember(d.Remembered.Job, stored, false)
	case d.Remembered != nil:
		result = remembered(stored.CreationTimestamp.Time)
		result.Remember = j.remember(d.Remembered.Job, stored, false)
	case len(d.Counting) > 0:
		result = j.judge(d.Counting, live)
		// The record is written only if the waiter accepts the result.
		recorded := d.Counting[len(d.Counting)-1].JobRun
		recorded.Failed = slices.ContainsFunc(d.Counting, func(run jobrun.Run) bool { return run.Failed })
		needed := j.requirement.Once || slices.ContainsFunc(d.Counting, func(run jobrun.Run) bool { return run.Gone || run.MayVanish() })
		result.Remember = j.remember(recorded, stored, needed)
	default:
		result = j.notRun(d.PassedOver, live)
	}
	return result
}

func (j jobWait) judge(counting []jobrun.Run, live gates.Result) gates.Result {
	results := make([]gates.Result, len(counting))
	for i, run := range counting {
		at := slices.IndexFunc(live.Jobs.Live, func(r jobrun.Run) bool { return r.UID == run.UID })
		switch {
		case run.Completed():
			results[i] = gates.Holds(run.UID)
		case at >= 0 && (!run.Gone || !run.HasEnded()):
			results[i] = live.Children[at].Result
		default:
			results[i] = j.deleted(run)
		}
	}
	return gates.AllOf(results...)
}
