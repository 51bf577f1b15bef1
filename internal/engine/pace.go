package engine

import (
	"time"

	"golang.org/x/time/rate"

	"ready.io/readygate/internal/engine/fairqueue"
)

// The lanes of the engine's queue, most urgent first.
const (
	overShare    = iota // an evaluation that waits for memory. It is first so that no change moves it from its place.
	immediate           // a new subscriber, a confirmation, or a change that affects few queries
	bulk                // a change that affects many queries, or a new leader's first evaluations
	dials               // polls that ask nothing of the API server, but may hang
	followUps           // polls soon after a change, which the authorizer or discovery may lag behind
	recentPolls         // polls in the first minute of a wait, and for stable-for
	routinePolls        // all other polls
	noLane
)

const (
	bulkTurnsPerSecond    = 200
	pollRequestsPerSecond = 16

	firstPoll = 5 * time.Millisecond
	// freePolls is how many polls after a change are exempt from the rate limit.
	freePolls = 4
	// resync bounds the harm of a watch that is open but delivers no events.
	resync = 5 * time.Minute

	wakesPerSecond = 4
	wakeBurst      = 20
)

func newLanes() []fairqueue.Lane {
	polls := fairqueue.Lane{Workers: 32, Rate: rate.NewLimiter(pollRequestsPerSecond, 2*pollRequestsPerSecond)}
	return []fairqueue.Lane{
		overShare: {Workers: 4},
		immediate: {Workers: 64},
		bulk:      {Workers: 16, Rate: rate.NewLimiter(bulkTurnsPerSecond, bulkTurnsPerSecond)},
		dials:     {Workers: 256},
		followUps: polls, recentPolls: polls, routinePolls: polls,
	}
}

// pace is what the time and the lane of a query's next poll depend on.
type pace struct {
	ready         bool
	stableFor     bool          // a subscriber's stable-for must notice a break
	requests      int           // that the poll will make
	polls         int           // since it was last woken
	sinceChange   time.Duration // since it was last woken in the immediate lane
	sinceActivity time.Duration // since the answer changed or a subscriber came
}

func (p pace) delay() time.Duration {
	switch {
	case p.ready && p.stableFor:
		return 300 * time.Millisecond
	case p.ready:
		return 15 * time.Second // for display only: a release checks again
	case p.polls < 6:
		return firstPoll << p.polls
	case p.sinceActivity < time.Minute:
		return 300 * time.Millisecond
	case p.sinceActivity < 10*time.Minute:
		return 2 * time.Second
	default:
		return 5 * time.Second
	}
}

func (p pace) lane() int {
	switch {
	case p.requests == 0:
		return dials
	case p.ready && !p.stableFor:
		return routinePolls
	case p.ready:
		return recentPolls
	case p.sinceChange < time.Second && p.polls < freePolls:
		return immediate
	case p.sinceChange < 10*time.Second:
		return followUps
	case p.sinceActivity < time.Minute:
		return recentPolls
	default:
		return routinePolls
	}
}
