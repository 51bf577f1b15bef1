package gate

import (
	"context"
	"time"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// Most waits are short, so the first rounds come quickly.
const (
	quickRounds = 40
	quickPause  = 250 * time.Millisecond
	slowPause   = time.Second
	slowRound   = time.Second
)

// checkFunc makes one attempt. output is the end of what a command printed, if it did not pass.
type checkFunc func(context.Context, requires.Requirement) (item verdict.Item, output string)

type answer struct {
	index  int
	item   verdict.Item
	output string
}

// checks runs the in-pod requirements in rounds. Its owner passes on what arrives
// on answers and nextRound, so it stays free to hear a release or a signal mid-round.
// Until it is started, its channels never deliver.
type checks struct {
	check     checkFunc
	answers   chan answer
	nextRound <-chan time.Time

	items   []verdict.Item // the latest answer for each requirement
	outputs []string       // and what a command printed with it
	pending int            // answers that this round still lacks
	partial bool           // this round leaves out the checks that held in an earlier one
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
	*c = checks{check: c.check, outputs: make([]string, len(requirements)), requirements: requirements, stableFor: stableFor, answers: make(chan answer, len(requirements))}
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
		*c = checks{check: c.check}
	}
}

// startRound spares the servers of the checks that hold, for as long as any other does not.
func (c *checks) startRound() {
	ctx, cancel := context.WithCancel(context.Background())
	blockers := len(verdict.Blockers(c.items))
	c.cancel, c.roundStart, c.partial = cancel, time.Now(), blockers > 0 && blockers < len(c.items)
	c.rounds++
	answers, check := c.answers, c.check
	for i, r := range c.requirements {
		if c.partial && c.items[i].State == verdict.Ready {
			continue
		}
		c.pending++
		go func() {
			item, output := check(ctx, r)
			answers <- answer{i, item, output}
		}()
	}
}

// printed is for the log alone. Its lines do not look like items, so the injector does not copy them to the pod.
func (c *checks) printed() (lines string) {
	for i, output := range c.outputs {
		if output != "" {
			lines += "Output of " + sanitize.Line(c.items[i].Requirement) + ": " + output + "\n"
		}
	}
	return lines
}

func (c *checks) record(a answer) {
	c.outputs[a.index] = a.output
	c.items[a.index], c.hold = a.item, c.hold && a.item.State == verdict.Ready
	c.pending--
	if c.pending > 0 {
		return
	}
	c.cancel()
	if c.partial && len(verdict.Blockers(c.items)) == 0 {
		c.startRound() // all must pass in one round
		return
	}
	pause := slowPause
	if c.rounds < quickRounds {
		pause = quickPause
	}
	c.blocked = len(verdict.Blockers(c.items)) > 0
	if c.blocked {
		c.goodSince, c.hold, c.stableFor = time.Time{}, false, max(c.stableFor, c.afterWaiting)
	} else {
		// In a slow round the first answer may have gone stale before the last one came.
		together := c.stabilising() || len(c.items) == 1 || time.Since(c.roundStart) < slowRound
		if !c.stabilising() {
			c.goodSince = time.Now()
		}
		// Only a round that began after the time was up proves that it held until then.
		stableAt := c.goodSince.Add(c.stableFor)
		c.hold = together && (c.stableFor == 0 || !c.roundStart.Before(stableAt))
		if !c.hold {
			pause = min(pause, time.Until(stableAt))
		}
	}
	c.nextRound = time.After(pause)
}
