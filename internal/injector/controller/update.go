package controller

import (
	"time"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// Priorities of the work queue.
const (
	urgent = iota // releases, failures, and looking at a pod, which is quick
	informative
	precautionary
	priorities
)

const (
	firstMessageGap = 250 * time.Millisecond
	lastMessageGap  = 15 * time.Second
)

// repeatGaps put repeats 2, 5 and 15 s after a verdict. The kubelet can miss an update that races a mount, and
// would take over a minute to notice; any further change makes it look again.
var repeatGaps = []time.Duration{2 * time.Second, 3 * time.Second, 10 * time.Second}

// history is what the controller remembers of its writes to a pod.
type history struct {
	lastWrite time.Time // or when the pod was first seen
	messages  int       // in the present burst
}

// update is the next change to make to a pod.
type update struct {
	desired
	record   bool // the verdict, the condition or the phase changes
	repeat   bool // nothing changes but the repeat count
	priority int
	due      time.Time
}

// nextUpdate is nil if the pod is as desired and no repeat is owed.
func nextUpdate(p *podstate.Pod, d desired, h history) *update {
	if d.Status == "" {
		return nil
	}
	stored := p.Verdict()
	d.Verdict.Repeat = stored.Repeat
	text := d.Verdict.String()
	sameVerdict := text == p.Annotations[names.Verdict] || text == stored.String()
	if !sameVerdict {
		d.Verdict.Repeat = 0
	}
	u := &update{desired: d, record: !sameVerdict || d.Condition != p.Condition || d.fail}

	switch {
	case d.ungate || d.fail || d.Verdict.State != stored.State:
		u.priority = urgent
	case u.record:
		u.priority = informative
		if h.messages > 0 && stored.State != verdict.Ready {
			u.due = h.lastWrite.Add(min(firstMessageGap<<min(h.messages-1, 8), lastMessageGap))
		}
	case p.Gate != nil && !p.Gate.RunningSince.IsZero() && stored.Repeat < repeatsOwed(stored.State):
		u.record, u.repeat, u.priority = true, true, precautionary
		u.due = h.lastWrite.Add(repeatGaps[max(stored.Repeat, 0)])
		u.Verdict.Repeat++
	default:
		return nil
	}
	return u
}

// repeatsOwed is less for a waiting pod, where a missed update only delays a log line.
func repeatsOwed(state verdict.State) int {
	if state == verdict.Waiting {
		return 1
	}
	return len(repeatGaps)
}

func (h history) after(u *update, now time.Time) history {
	if now.Sub(h.lastWrite) > 2*lastMessageGap {
		h.messages = 0
	}
	if !u.repeat {
		h.messages++
	}
	h.lastWrite = now
	return h
}
