package engine

import (
	"time"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/engine/fairqueue"
)

// The lanes of the engine's queue.
const (
	prompt       = iota // a newcomer, a confirmation, or a change that concerns few
	crowd               // a change that concerns many, or the warm-up of a new leader
	dials               // polls that ask nothing of the API server, but may hang
	followUps           // polls soon after a change, which the authorizer or discovery may lag behind
	recentPolls         // polls in the first minute of a wait, and for stable-for
	routinePolls        // all others
	noLane
)

const (
	// crowdSize is the number of queries from which one change has them evaluated at a measured pace.
	crowdSize             = 17
	crowdTurnsPerSecond   = 200
	pollRequestsPerSecond = 16

	firstPoll = 5 * time.Millisecond
	// freePolls follow a change outside the budget.
	freePolls = 4
	// resync bounds the harm of a watch that is open but says nothing.
	resync = 5 * time.Minute

	wakesPerSecond = 4
	wakeBurst      = 20
)

func newLanes() []fairqueue.Lane {
	polls := fairqueue.Lane{Workers: 32, Rate: rate.NewLimiter(pollRequestsPerSecond, 2*pollRequestsPerSecond)}
	return []fairqueue.Lane{
		prompt:    {Workers: 64},
		crowd:     {Workers: 16, Rate: rate.NewLimiter(crowdTurnsPerSecond, crowdTurnsPerSecond)},
		dials:     {Workers: 256},
		followUps: polls, recentPolls: polls, routinePolls: polls,
	}
}

func isCrowd(audience []*interest) bool {
	entries := map[*entry]bool{}
	for _, in := range audience {
		if entries[in.entry] = true; len(entries) == crowdSize {
			return true
		}
	}
	return false
}

// pace is what the time and the lane of a query's next poll depend on.
type pace struct {
	ready       bool
	attentive   bool          // a subscriber's stable-for must notice a break
	requests    int           // that the poll will make
	polls       int           // since it was last woken
	sinceChange time.Duration // since it was last woken as one of few
	sinceNews   time.Duration // since the answer changed or a subscriber came
}

func (p pace) delay() time.Duration {
	switch {
	case p.ready && p.attentive:
		return 300 * time.Millisecond
	case p.ready:
		return 15 * time.Second // for display only: a release checks again
	case p.polls < 6:
		return firstPoll << p.polls
	case p.sinceNews < time.Minute:
		return 300 * time.Millisecond
	case p.sinceNews < 10*time.Minute:
		return 2 * time.Second
	default:
		return 5 * time.Second
	}
}

func (p pace) lane() int {
	switch {
	case p.requests == 0:
		return dials
	case p.ready && !p.attentive:
		return routinePolls
	case p.ready:
		return recentPolls
	case p.sinceChange < time.Second && p.polls < freePolls:
		return prompt
	case p.sinceChange < 10*time.Second:
		return followUps
	case p.sinceNews < time.Minute:
		return recentPolls
	default:
		return routinePolls
	}
}
