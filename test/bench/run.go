package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"ready.io/readygate/test/bench/report"
)

// run is one case being measured.
type run struct {
	*lab
	*report.Case
	random dice
}

// scaled is a count at this run's scale.
func (r *run) scaled(n int) int { return max(1, int(math.Round(float64(n)*r.Scale))) }

// bothSizes is a tenth of a count, and then all of it.
func (r *run) bothSizes(n int) [2]int { return [2]int{r.scaled(n / 10), r.scaled(n)} }

// window is a time to watch for at this run's scale.
func (r *run) window(d time.Duration) time.Duration {
	return max(3*time.Second, time.Duration(float64(d)*min(r.Scale, 1)))
}

func (r *run) newName() string { return fmt.Sprintf("x%08x", r.random.Uint32()) }

// interleave runs each arm once, in random order.
func (r *run) interleave(arms ...func() error) error {
	for _, i := range r.random.Perm(len(arms)) {
		if err := arms[i](); err != nil {
			return err
		}
	}
	return nil
}

// dice are for one goroutine.
type dice struct{ *rand.Rand }

func newDice(seed uint64, stream int) dice { return dice{rand.New(rand.NewPCG(seed, uint64(stream)))} }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// inParallel calls do for 0 to n-1, and stops at the first error.
func inParallel(ctx context.Context, n, workers int, do func(ctx context.Context, i int) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i := 0; i < n && working.Err() == nil; i++ {
		group.Go(func() error { return do(working, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// thousands writes 5000 as 5,000.
func thousands(n int) string {
	text := strconv.Itoa(n)
	if n < 1000 {
		return text
	}
	return thousands(n/1000) + "," + text[len(text)-3:]
}
