package bench

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// scaled is a count at this run's scale.
func scaled(n int) int { return max(1, int(math.Round(float64(n)**scale))) }

// window is a time to watch for at this run's scale.
func window(d time.Duration) time.Duration {
	return max(3*time.Second, time.Duration(float64(d)*min(*scale, 1)))
}

// dice are for one goroutine.
type dice struct{ *rand.Rand }

func newDice(seed uint64, stream int) dice { return dice{rand.New(rand.NewPCG(seed, uint64(stream)))} }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func (l *lab) newName() string { return fmt.Sprintf("x%08x", l.random.Uint32()) }

// interleave runs each arm once, in random order.
func (l *lab) interleave(arms ...func()) {
	for _, i := range l.random.Perm(len(arms)) {
		arms[i]()
	}
}

// inParallel calls do for 0 to n-1, and stops at the first error.
func inParallel(ctx context.Context, n, workers int, do func(ctx context.Context, i int) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < n && working.Err() == nil; i++ {
		group.Go(func() error { return do(working, i) })
	}
	return group.Wait()
}

// thousands writes 5000 as 5,000.
func thousands(n int) string { return message.NewPrinter(language.English).Sprint(n) }
