package once

import (
	"fmt"
	"slices"
	"time"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/pkg/gates"
)

const (
	helmDeadlock = "Helm's --wait makes a deadlock, since Helm runs the hook only once this pod is Ready"
	helmRemedy   = "Run Helm without --wait, --atomic or --rollback-on-failure, or make the Job a pre-install and pre-upgrade hook, or an ordinary Job."
)

// lastChange is the latest moment at which the template can have been written.
func (j jobWait) lastChange() time.Time {
	return slices.MaxFunc([]time.Time{j.question.Deployed, j.question.Born}, time.Time.Compare)
}

// deleted is the blocker for a Job that counts, did not complete, and is gone.
func (j jobWait) deleted(run jobrun.Run) gates.Result {
	job := gates.Jobs.Ref(j.target.Object.Namespace, run.Name)
	if run.Failed {
		return gates.Waits(reasons.JobFailed, "%s failed, and has been deleted since", job).WithHint("Fix the cause, and create the Job again.").ForGood()
	}
	return gates.Waits(gates.ReasonNotFound, "%s has been deleted, and nothing tells whether it completed", job).
		WithHint("Create it again. %s", j.howToAccept())
}

// notRun is the blocker for when no Job counts. earlier is the newest one that does not, if any.
func (j jobWait) notRun(earlier *jobrun.Run, live gates.Result) gates.Result {
	q := j.question
	result := live
	result.Jobs, result.Children, result.Hint = nil, nil, "Create it."
	if earlier == nil {
		result.Message += ", and nothing tells whether it has run"
	} else {
		result = j.passedOver(*earlier)
	}
	switch {
	case q.Tool != jobrun.Helm:
	case earlier != nil && earlier.Hook().Phase(hooks.HelmUpgrade) == hooks.After:
		result.Message += ". It is a post-upgrade hook, so " + helmDeadlock
		result.Hint = helmRemedy
	case earlier == nil || !earlier.Identified() || earlier.Hook().Phase(hooks.HelmInstall) == hooks.After:
		result.Message += ". If it is a post-install or post-upgrade hook, " + helmDeadlock
		result.Hint = helmRemedy
	}
	result.Hint += " " + j.howToAccept()
	return result
}

func (j jobWait) passedOver(run jobrun.Run) gates.Result {
	q, job := j.question, gates.Jobs.Ref(j.target.Object.Namespace, run.Name)
	var result gates.Result
	switch {
	case q.Image != "" && run.Identified() && !slices.Contains(run.Images, q.Image):
		result = gates.Waits(reasons.JobImageDiffers, "%s does not run this pod's image, %s", job, gates.Quote(q.Image))
	case run.Time().Before(q.Created):
		result = gates.Waits(reasons.JobOfEarlierInstall, "%s last ran before this pod's workload was installed", job)
	default:
		result = gates.Waits(reasons.JobOfEarlierRelease, "%s last ran before this pod's template was deployed", job)
	}
	return result.WithHint("The pod waits for a newer run of the Job. If your deployment is not about to create one, delete the Job and create it again.")
}

func (j jobWait) howToAccept() string {
	w := j.workload
	if w.annotated.Name == "" {
		return "If it has run, start the pod anyway with: kubectl ready release POD"
	}
	return fmt.Sprintf("If it has run, tell readygate to accept it: %s --overwrite %s=%s", w.annotated.Kubectl("annotate"), names.AcceptJob, j.acceptance())
}
