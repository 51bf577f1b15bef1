package gate

import (
	"context"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
)

// Most waits are short, so the first rounds come quickly.
const (
	quickRounds = 40
	quickPause  = 250 * time.Millisecond
	slowPause   = time.Second
	slowRound   = time.Second
)

type answer struct {
	index int
	item  verdict.Item
}

// checks runs the in-pod requirements in rounds. Its owner passes on what arrives
// on answers and nextRound, so it stays free to hear a release or a signal mid-round.
// The zero value is stopped, and its channels never deliver.
type checks struct {
	answers   chan answer
	nextRound <-chan time.Time

	items   []verdict.Item // the latest answer for each requirement
	pending int            // answers that this round still lacks
	hold    bool           // all have passed together for long enough
	blocked bool           // the last whole round did not pass
	// afterWaiting is the least that they must hold for, once they have kept the pod waiting.
	afterWaiting time.Duration

	requirements []requires.Requirement
	stableFor    time.Duration
	cancel       context.CancelFunc
	rounds       int
	roundStart   time.Time
	goodSince    time.Time // the end of the first round of an unbroken run of passes
}

func (c *checks) running() bool     { return c.answers != nil }
func (c *checks) stabilising() bool { return !c.goodSince.IsZero() }

func (c *checks) start(requirements []requires.Requirement, stableFor time.Duration) {
	*c = checks{requirements: requirements, stableFor: stableFor, answers: make(chan answer, len(requirements))}
	for _, r := range requirements {
		c.items = append(c.items, verdict.Item{
			State: verdict.Waiting, Requirement: r.Redacted(), Reason: verdict.ReasonInPodCheck, Message: "no answer yet",
		})
	}
	c.startRound()
}

func (c *checks) stop() {
	if c.running() {
		c.cancel()
		*c = checks{}
	}
}

func (c *checks) startRound() {
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel, c.pending, c.roundStart = cancel, len(c.requirements), time.Now()
	c.rounds++
	answers := c.answers
	for i, r := range c.requirements {
		go func() { answers <- answer{i, netcheck.Check(ctx, r)} }()
	}
}

func (c *checks) record(a answer) {
	c.items[a.index], c.hold = a.item, c.hold && a.item.State == verdict.Ready
	if c.pending--; c.pending > 0 {
		return
	}
	c.cancel()
	pause := slowPause
	if c.rounds < quickRounds {
		pause = quickPause
	}
	if c.blocked = len(verdict.Blockers(c.items)) > 0; c.blocked {
		c.goodSince, c.hold, c.stableFor = time.Time{}, false, max(c.stableFor, c.afterWaiting)
	} else {
		// In a slow round the first answer may have gone stale before the last one came.
		together := c.stabilising() || len(c.items) == 1 || time.Since(c.roundStart) < slowRound
		if !c.stabilising() {
			c.goodSince = time.Now()
		}
		// Only a round that began after the time was up proves that it held until then.
		stableAt := c.goodSince.Add(c.stableFor)
		if c.hold = together && (c.stableFor == 0 || !c.roundStart.Before(stableAt)); !c.hold {
			pause = min(pause, time.Until(stableAt))
		}
	}
	c.nextRound = time.After(pause)
}
