package controller

import (
	"slices"
	"time"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// The lanes of the work queue. An update is made in its own lane, or in any with a higher number.
const (
	urgent        = iota // releases, failures, and looking at a pod, which is quick
	informative          // a new blocker or reason
	precautionary        // repeats
	retrying             // writes that have failed before, and may hang again
	rewording            // messages that keep changing: one count can change those of thousands of pods
)

const rewordingsPerSecond = 5

func newLanes() []fairqueue.Lane {
	return []fairqueue.Lane{
		urgent: {Workers: 32}, informative: {Workers: 16}, precautionary: {Workers: 8}, retrying: {Workers: 8},
		rewording: {Workers: 4, Rate: rate.NewLimiter(rewordingsPerSecond, 4*rewordingsPerSecond)},
	}
}

const (
	firstMessageGap = 250 * time.Millisecond
	lastMessageGap  = 15 * time.Second
	// restlessAfter is the number of messages in a burst from which even a new reason is only a rewording.
	restlessAfter = 4

	firstRetry = 50 * time.Millisecond
	lastRetry  = 15 * time.Second
)

// repeatGaps put repeats 2, 5 and 15 s after a verdict. The kubelet can miss an update that races a mount, and
// would take over a minute to notice; any further change makes it look again.
var repeatGaps = []time.Duration{2 * time.Second, 3 * time.Second, 10 * time.Second}

// history is what the controller remembers of its writes to a pod.
type history struct {
	lastWrite time.Time // or when the pod was first seen
	messages  int       // in the present burst
	failures  int       // in a row
	retryAt   time.Time // after a failure other than a conflict
}

// update is the next change to make to a pod.
type update struct {
	desired
	record bool // the verdict, the condition or the phase changes
	repeat bool // nothing changes but the repeat count
	lane   int
	due    time.Time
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
		u.lane = urgent
	case u.record:
		if u.lane = informative; d.Reason == p.Condition.Reason && (h.messages >= restlessAfter || sameReasons(d.Verdict.Items, stored.Items)) {
			u.lane = rewording
		}
		if h.messages > 0 && stored.State != verdict.Ready {
			u.due = h.lastWrite.Add(min(firstMessageGap<<min(h.messages-1, 8), lastMessageGap))
		}
	case p.Gate != nil && !p.Gate.RunningSince.IsZero() && stored.Repeat < repeatsOwed(stored.State):
		u.record, u.repeat, u.lane = true, true, precautionary
		u.due = h.lastWrite.Add(repeatGaps[max(stored.Repeat, 0)])
		u.Verdict.Repeat++
	default:
		return nil
	}
	if !h.retryAt.IsZero() {
		if u.lane = max(u.lane, retrying); h.retryAt.After(u.due) {
			u.due = h.retryAt
		}
	}
	return u
}

func sameReasons(a, b []verdict.Item) bool {
	return slices.EqualFunc(a, b, func(x, y verdict.Item) bool { return x.Requirement == y.Requirement && x.Reason == y.Reason })
}

// afterFailure also says when to try again. After a conflict the watch brings the pod back sooner.
func (h history) afterFailure(conflict bool, now time.Time) (history, time.Time) {
	retryAt := now.Add(min(firstRetry<<min(h.failures, 10), lastRetry))
	if h.failures++; !conflict {
		h.retryAt = retryAt
	}
	return h, retryAt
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
