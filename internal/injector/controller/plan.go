package controller

import (
	"time"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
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

// write is the next change to make to a pod.
type write struct {
	goal
	status   bool // the verdict, the condition or the phase changes
	repeat   bool // nothing changes but the repeat count
	priority int
	due      time.Time
}

// plan compares a pod with its goal, and returns nil if they agree and no repeat is owed.
func plan(p *pod, g goal, h history) *write {
	stored := verdict.Parse(p.Annotations[names.Verdict])
	g.verdict.Repeat = stored.Repeat
	text := g.verdict.String()
	sameVerdict := text == p.Annotations[names.Verdict] || text == stored.String()
	if !sameVerdict {
		g.verdict.Repeat = 0
	}
	w := &write{goal: g, status: !sameVerdict || g.condition != p.condition || g.fail}

	switch {
	case g.lift || g.fail || g.verdict.State != stored.State:
		w.priority = urgent
	case w.status:
		w.priority = informative
		if h.messages > 0 && stored.State != verdict.Ready {
			w.due = h.lastWrite.Add(min(firstMessageGap<<min(h.messages-1, 8), lastMessageGap))
		}
	case p.gate != nil && !p.gate.runningSince.IsZero() && stored.Repeat < repeatsOwed(stored.State):
		w.status, w.repeat, w.priority = true, true, precautionary
		w.due = h.lastWrite.Add(repeatGaps[max(stored.Repeat, 0)])
		w.verdict.Repeat++
	default:
		return nil
	}
	return w
}

// repeatsOwed is less for a waiting pod, where a missed update only delays a log line.
func repeatsOwed(state verdict.State) int {
	if state == verdict.Waiting {
		return 1
	}
	return len(repeatGaps)
}

func (h history) after(w *write, now time.Time) history {
	if now.Sub(h.lastWrite) > 2*lastMessageGap {
		h.messages = 0
	}
	if !w.repeat {
		h.messages++
	}
	h.lastWrite = now
	return h
}
