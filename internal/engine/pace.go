package engine

import "time"

const (
	firstPoll = 5 * time.Millisecond
	// freePolls follow a change outside the budget: the authorizer and discovery lag the watch by a moment.
	freePolls = 3
	// resync bounds the harm of a watch that is open but says nothing.
	resync = 5 * time.Minute

	wakesPerSecond = 4
	wakeBurst      = 20
)

// pace is what the time to a query's next poll depends on.
type pace struct {
	ready     bool
	attentive bool          // a subscriber's stable-for must notice a break
	polls     int           // since the last change that a watch reported
	quiet     time.Duration // since the answer changed or a subscriber came
}

func (p pace) delay() time.Duration {
	switch {
	case p.ready && p.attentive:
		return 300 * time.Millisecond
	case p.ready:
		return 15 * time.Second // for display only: a release checks again
	case p.polls < 6:
		return firstPoll << p.polls
	case p.quiet < time.Minute:
		return 300 * time.Millisecond
	case p.quiet < 10*time.Minute:
		return 2 * time.Second
	default:
		return 5 * time.Second
	}
}
