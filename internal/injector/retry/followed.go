package retry

import (
	"time"

	"ready.io/readygate/internal/failedcreate"
)

// entry is a workload's latest failure, and what has been done about it.
type entry struct {
	failedcreate.Failure
	notedAt    time.Time
	causeEnded bool // the workload is due to be woken
	wakes      int  // since its cause was last seen
}

// isLive is false once there is no point in waking the workload.
func (e *entry) isLive(now time.Time) bool {
	return e.Cause != failedcreate.Cause{} && e.wakes < maxWakes && now.Sub(e.notedAt) < forgetAfter
}

// followed is a bounded set of workloads.
type followed struct {
	entries      map[failedcreate.Workload]*entry
	perNamespace map[string]int
}

func newFollowed() followed {
	return followed{map[failedcreate.Workload]*entry{}, map[string]int{}}
}

// note reports whether the workload is new to the set.
func (f followed) note(failure failedcreate.Failure, now time.Time) bool {
	workload := failure.Workload
	if known := f.entries[workload]; known != nil {
		if !failure.At.Before(known.At) {
			known.Failure, known.notedAt = failure, now
		}
		return false
	}
	if failure.Cause == (failedcreate.Cause{}) || len(f.entries) == maxWorkloads || f.perNamespace[workload.Namespace] == maxPerNamespace {
		return false
	}
	f.entries[workload] = &entry{Failure: failure, notedAt: now}
	f.perNamespace[workload.Namespace]++
	return true
}

func (f followed) forget(workload failedcreate.Workload) {
	delete(f.entries, workload)
	f.perNamespace[workload.Namespace]--
	if f.perNamespace[workload.Namespace] == 0 {
		delete(f.perNamespace, workload.Namespace)
	}
}
