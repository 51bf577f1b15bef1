package engine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// probe is a call whose answer no watch reports. A poll repeats such calls, which is cheaper than the whole check.
type probe struct {
	requests int
	repeat   func(context.Context) outcome
	outcome  outcome
}

type outcome struct {
	bearing bearing
	detail  string
}

// bearing is whether a probe can be what holds a query back.
type bearing int

const (
	passed bearing = iota
	refused
	unclear // only the check knows whether the answer is good
)

// failure leaves digits out, since ports and clock readings differ between errors that mean the same.
func failure(err error) outcome {
	return outcome{refused, strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, err.Error())}
}

// worthRepeating picks the probes to poll. A ready answer rests on all of them. Any other cannot turn ready before
// each refusal ends, so one of those that cost a request is enough.
func worthRepeating(probes []probe, ready bool) (picked []probe) {
	if ready {
		return probes
	}
	paying := false
	for _, p := range probes {
		switch {
		case p.outcome.bearing == passed:
		case p.outcome.bearing == unclear, p.requests == 0:
			picked = append(picked, p)
		case !paying:
			picked, paying = append(picked, p), true
		}
	}
	return picked
}

// requestsOf counts discovery once, since probes that are repeated together share it.
func requestsOf(probes []probe) (requests int) {
	discovery := 0
	for _, p := range probes {
		if p.requests == discoveryRequests {
			discovery = discoveryRequests
		} else {
			requests += p.requests
		}
	}
	return requests + discovery
}

func anyChanged(ctx context.Context, probes []probe) bool {
	var changed atomic.Bool
	var all sync.WaitGroup
	for _, p := range probes {
		all.Go(func() {
			if p.repeat(ctx) != p.outcome {
				changed.Store(true)
			}
		})
	}
	all.Wait()
	return changed.Load()
}
