package plan

import (
	"slices"
	"time"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
)

// The lanes of the work queue, most urgent first. An update is made in its own lane or in a less urgent one.
const (
	Urgent     = iota // releases, failures, and looking at a cached pod, which is quick
	Status            // a new blocker or reason
	Background        // repeats, and catching up after a change of leader
	Retry             // writes that have failed before, and may hang again
	Rewording         // a new message for the same reason: one count can change the messages of thousands of pods
	DueTurn           // the check of a pod that does not fit the budget, and is new, has changed or times out
	Turn              // any other check of such a pod
)

const (
	rewordingsPerSecond   = 5
	checksInTurnPerSecond = 50
)

// Lanes gives each lane its workers.
func Lanes() []fairqueue.Lane {
	return []fairqueue.Lane{
		Urgent: {Workers: 32}, Status: {Workers: 16}, Background: {Workers: 8}, Retry: {Workers: 8},
		Rewording: {Workers: 4, Rate: rate.NewLimiter(rewordingsPerSecond, 4*rewordingsPerSecond)},
		DueTurn:   {Workers: 24},
		Turn:      {Workers: 8, Rate: rate.NewLimiter(checksInTurnPerSecond, checksInTurnPerSecond)},
	}
}

const (
	minMessageGap = 250 * time.Millisecond
	maxMessageGap = 15 * time.Second
	// flappingAfter is the number of messages in a burst from which even a new blocker counts as a rewording.
	flappingAfter = 4

	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = 15 * time.Second
)

// repeatGaps write a verdict again after 2, 5 and 15 s. The kubelet can miss an update that races a volume mount,
// and would take over a minute to notice; any further change makes it look again.
var repeatGaps = []time.Duration{2 * time.Second, 3 * time.Second, 10 * time.Second}

// sourceGap is the time between repeats while a gate's checks block. Each makes the kubelet refresh the gate's Secrets and
// ConfigMaps, which by itself it does every 60 to 90 s.
const sourceGap = 30 * time.Second

// Update is the next change to make to a pod.
type Update struct {
	Desired
	Lane int
	Due  time.Time
	// OnlyUngate means that the pod has the desired state already.
	OnlyUngate bool
}

// NextUpdate is nil if the pod is as desired and no repeat is due.
func NextUpdate(p *podstate.Pod, d Desired, h History) *Update {
	if d.Status == "" {
		return nil
	}
	stored := p.Verdict
	d.Verdict.Repeat = stored.Repeat
	text := d.Verdict.String()
	sameVerdict := text == p.Annotations[names.Verdict] || text == stored.String()
	if !sameVerdict {
		d.Verdict.Repeat = 0
	}
	changed := !sameVerdict || d.Condition != p.Condition

	u := &Update{Desired: d, Lane: Urgent, OnlyUngate: d.Action == Ungate && !changed}
	switch {
	case d.Action == Ungate || d.Action == Fail || d.Verdict.State != stored.State:
	case changed:
		u.Lane = Status
		if d.Reason == p.Condition.Reason && (h.messages >= flappingAfter || sameReasons(d.Verdict.Items, stored.Items)) {
			u.Lane = Rewording
		}
		if h.messages > 0 && stored.State != verdict.Ready {
			u.Due = h.LastWrite.Add(min(minMessageGap<<min(h.messages-1, 8), maxMessageGap))
		}
	case p.Gate != nil && !p.Gate.RunningSince.IsZero() && stored.Repeat < repeatsFor(stored.State):
		u.Lane, u.Due = Background, h.LastWrite.Add(repeatGaps[stored.Repeat])
		u.Verdict.Repeat++
	case p.GateOrZero().ReadsSources && !p.Gate.RunningSince.IsZero() && stored.State == verdict.Ready && p.Waiting():
		u.Lane, u.Due = Rewording, h.LastWrite.Add(sourceGap)
		u.Verdict.Repeat++
	default:
		return nil
	}
	if !h.RetryAt.IsZero() {
		u.Lane = max(u.Lane, Retry)
		u.Due = slices.MaxFunc([]time.Time{u.Due, h.RetryAt}, time.Time.Compare)
	}
	return u
}

func sameReasons(a, b []verdict.Item) bool {
	return slices.EqualFunc(a, b, func(x, y verdict.Item) bool { return x.Requirement == y.Requirement && x.Reason == y.Reason })
}

// repeatsFor is fewer for a waiting verdict, where a missed update only delays a log line.
func repeatsFor(state verdict.State) int {
	if state == verdict.Waiting {
		return 1
	}
	return len(repeatGaps)
}

// History is what paces the writes to one pod.
type History struct {
	Backoff
	LastWrite time.Time // or when the pod was first seen
	messages  int       // in the current burst
}

// Wrote notes that an update's state was written.
func (h *History) Wrote(p *podstate.Pod, u *Update, now time.Time) {
	if now.Sub(h.LastWrite) > 2*maxMessageGap {
		h.messages = 0
	}
	if !u.Repeats(p) {
		h.messages++
	}
	h.LastWrite = now
}

// Repeats reports whether the update only writes p's verdict again.
func (u *Update) Repeats(p *podstate.Pod) bool { return u.Verdict.Repeat > p.Verdict.Repeat }

// Backoff delays a write that keeps failing.
type Backoff struct {
	RetryAt  time.Time // zero if nothing but conflicts has happened
	failures int
}

// Failed returns when to try again. A conflict does not hold back the next write, which the watch brings on sooner.
func (b *Backoff) Failed(conflict bool, now time.Time) time.Time {
	retryAt := now.Add(min(minRetryDelay<<min(b.failures, 10), maxRetryDelay))
	b.failures++
	if !conflict {
		b.RetryAt = retryAt
	}
	return retryAt
}
