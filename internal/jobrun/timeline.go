package jobrun

import (
	"slices"
	"time"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/hooks"
)

const (
	// bridge is how long before a workload's creation a deleted Job may have ended. Events last as long.
	bridge = time.Hour
	// installSpan is how much older than a workload the other objects of the same helm install can be.
	installSpan = time.Minute
	// controllerLag is how much younger than its workload the first ReplicaSet can be.
	controllerLag = 2 * time.Second
)

// timeline places Jobs before or after a template that is not in the record.
type timeline struct {
	Question
	Evidence
	// written is when the template came to the workload. If it is not exact, it is a moment later.
	written time.Time
	exact   bool
	// previous is the last template that was recorded before it, if any.
	previous *v1alpha1.RecordedTemplate
}

func newTimeline(q Question, e Evidence) timeline {
	t := timeline{Question: q, Evidence: e, written: q.Deployed, exact: true}
	olderThanRecord := !q.Born.IsZero() && q.Born.Before(q.Deployed) && (len(e.Recorded) == 0 || q.Born.Before(e.RecordedSince))
	untraced := q.Born.After(q.Deployed.Add(time.Second)) && slices.ContainsFunc(e.Recorded, t.hasSameWrite)
	if q.Deployed.IsZero() || olderThanRecord || untraced {
		t.written, t.exact = q.Born, false
	}
	if t.Installed.IsZero() {
		t.Installed = q.Created
	}
	for _, recorded := range e.Recorded {
		if !recorded.Deployed.After(t.written) && (t.previous == nil || !recorded.Deployed.Before(&t.previous.Deployed)) {
			t.previous = &recorded
		}
	}
	return t
}

func (t timeline) hasSameWrite(recorded v1alpha1.RecordedTemplate) bool {
	return recorded.Deployed.Time.Equal(t.Deployed)
}

// isFirst is true of the template with which the workload was created.
func (t timeline) isFirst() bool {
	return len(t.Recorded) == 0 && !t.written.After(t.Created.Add(controllerLag))
}

// follows reports whether the Job was made for this template, or for a later one.
func (t timeline) follows(run Run) bool {
	servedAnother := slices.ContainsFunc(t.Recorded, func(r v1alpha1.RecordedTemplate) bool { return r.Job.UID == run.UID && t.hasSameWrite(r) })
	switch {
	case servedAnother:
		return false
	case run.Identified() && !run.Created.Time.Before(t.written):
		return true
	}
	return (!t.exact || !run.Identified()) && run.Ended.After(t.written)
}

// isNew reports whether the Job ended after the previous template was deployed, and did not count for that one.
func (t timeline) isNew(run Run) bool {
	return t.previous == nil || run.Ended.After(t.previous.Deployed.Time)
}

func (t timeline) counts(run Run) bool {
	switch {
	case t.follows(run), !run.Gone && !run.HasEnded():
		return true
	case !run.Gone && run.Completed() && t.Serving && len(t.Recorded) == 0:
		return true // the template's pods started before there were records
	case t.Blind && t.previous != nil && run.UID != t.previous.Job.UID && t.isNew(run):
		return true // the pod may be much younger than its template
	case t.Tool == OtherTool || t.Blind && t.previous == nil || t.isOfAnotherRelease(run):
		return t.countsOnItsOwn(run)
	case !run.Identified():
		return t.countsUnidentified(run)
	case run.Hook().IsHelmHook() || t.Tool == ArgoCD && run.Hook().IsHook():
		return t.countsAsHook(run)
	case t.Tool == Helm && run.Release != "":
		// Helm creates the Job again unless it is still there. Another may be about to take its place.
		wasThere := !run.Gone || run.Ended.After(t.written)
		return wasThere && (t.Settled || !run.HasTTL && !t.BySelector)
	}
	return t.countsOnItsOwn(run)
}

func (q Question) isOfAnotherRelease(run Run) bool {
	switch {
	case !run.Identified():
		return q.Elsewhere
	case run.Release != "" && q.Release != "":
		return run.Release != q.Release
	case run.Instance != "" && q.Instance != "":
		return run.Instance != q.Instance
	}
	return q.Elsewhere
}

// countsOnItsOwn is for an earlier Job that no tool is known to run again with the workload.
func (t timeline) countsOnItsOwn(run Run) bool {
	if !run.Gone {
		// Helm leaves a hook behind when it uninstalls. once=true and image=same are asked to tell installations apart.
		leftBehind := run.Hook().Phase(hooks.ArgoSync) == hooks.After && run.Created.Time.Before(t.Created)
		return !leftBehind || !t.Once && t.Image == "" || t.isOfAnotherRelease(run)
	}
	return t.Settled && (len(t.Recorded) > 0 || t.bridges(run))
}

// bridges reports whether a deleted Job ended just before the workload was created, or since.
func (t timeline) bridges(run Run) bool {
	return run.Ended.After(t.Created) || !run.Spent && run.Ended.After(t.Created.Add(-bridge))
}

// countsUnidentified takes an earlier Job to be of the kind that it was for the previous template.
func (t timeline) countsUnidentified(run Run) bool {
	if t.previous == nil {
		return t.isFirst() && t.Settled && t.bridges(run)
	}
	last := Run{JobRun: t.previous.Job}
	cameFirst := t.precedesUpgrades(last) || !last.Identified() && last.HasEnded() && !last.Ended.After(t.previous.Deployed.Time)
	return cameFirst && run.UID != last.UID && t.isNew(run)
}

func (t timeline) countsAsHook(run Run) bool {
	onInstall := run.Hook().Phase(hooks.HelmInstall)
	ofThisInstall := run.Ended.After(t.Installed)
	switch {
	case t.Tool == Helm && t.isFirst() && !ofThisInstall && t.Created.Sub(t.Installed) < installSpan:
		return onInstall == hooks.Before // Helm has created the workload, so it has run such a hook
	case t.precedesUpgrades(run):
		return t.isNew(run)
	case t.Tool == Helm && run.Hook().Phase(hooks.HelmUpgrade) == hooks.Never:
		return t.Settled && (onInstall == hooks.Before || ofThisInstall || len(t.Recorded) > 0)
	}
	return false
}

func (q Question) precedesUpgrades(run Run) bool {
	if q.Tool == Helm {
		return run.Hook().Phase(hooks.HelmUpgrade) == hooks.Before
	}
	return run.Hook().Phase(hooks.ArgoSync) == hooks.Before
}

// withoutSuperseded drops the deleted Jobs that say nothing any more, of those that a selector matches.
func (t timeline) withoutSuperseded(counting, all []Run) []Run {
	hasPresent := slices.ContainsFunc(counting, func(r Run) bool { return !r.Gone || t.follows(r) })
	hasLive := slices.ContainsFunc(counting, func(r Run) bool { return !r.Gone })
	return slices.DeleteFunc(counting, func(run Run) bool {
		if !run.Gone {
			return false
		}
		// One that ran beside a failed Job puts nothing right.
		retried := slices.ContainsFunc(all, func(next Run) bool {
			return next.UID != run.UID && next.Time().After(run.Time()) && !next.Time().Before(run.Ended.Time)
		})
		deletedByHand := hasLive && !run.MayVanish()
		return hasPresent && !t.follows(run) && !t.precedesUpgrades(run) || !run.Completed() && (retried || deletedByHand)
	})
}

// NeedsInstalled reports whether it matters if helm install made the workload, or an upgrade added it.
func (q Question) NeedsInstalled(e Evidence) bool {
	t := newTimeline(q, e)
	return q.Tool == Helm && len(e.Recorded) == 0 && slices.ContainsFunc(e.Seen, func(run Run) bool {
		hook := run.Hook()
		return hook.IsHelmHook() && !t.follows(run) && hook.Phase(hooks.HelmInstall) != hook.Phase(hooks.HelmUpgrade)
	})
}

// NeedsPredecessor reports whether it matters if the workload had an earlier namesake, whose deletion this process cannot have seen.
func (q Question) NeedsPredecessor(e Evidence) bool {
	return len(e.Recorded) == 0 && slices.ContainsFunc(e.Seen, func(run Run) bool {
		toolTells := q.Tool == Helm && (run.Hook().IsHelmHook() || run.Release == q.Release)
		return !run.Witnessed && !toolTells && run.Completed() && !run.Ended.After(q.Created)
	})
}
