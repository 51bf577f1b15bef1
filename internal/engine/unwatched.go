package engine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// unwatchedCall is a call whose answer no watch reports. A poll repeats such calls, which is cheaper than the whole check.
type unwatchedCall struct {
	requests int
	repeat   func(context.Context) outcome
	outcome  outcome
}

type outcome struct {
	effect effect
	detail string
}

// effect is whether a call can be what blocks a query.
type effect int

const (
	passed effect = iota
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

// worthRepeating picks the calls to poll. A ready answer rests on all of them. Any other mostly waits for each refusal
// to end, so one of those that cost a request is enough. They take turns, since a check may have a way round one.
func worthRepeating(calls []unwatchedCall, ready bool, turn int) (picked []unwatchedCall) {
	if ready {
		return calls
	}
	var costly []unwatchedCall
	for _, p := range calls {
		switch {
		case p.outcome.effect == passed:
		case p.outcome.effect == unclear, p.requests == 0:
			picked = append(picked, p)
		default:
			costly = append(costly, p)
		}
	}
	if len(costly) > 0 {
		picked = append(picked, costly[turn%len(costly)])
	}
	return picked
}

// requestsOf counts discovery once, since calls that are repeated together share it.
func requestsOf(calls []unwatchedCall) (requests int) {
	discovery := 0
	for _, p := range calls {
		if p.requests == discoveryRequests {
			discovery = discoveryRequests
		} else {
			requests += p.requests
		}
	}
	return requests + discovery
}

func anyChanged(ctx context.Context, calls []unwatchedCall) bool {
	var changed atomic.Bool
	var all sync.WaitGroup
	for _, p := range calls {
		all.Go(func() {
			if p.repeat(ctx) != p.outcome {
				changed.Store(true)
			}
		})
	}
	all.Wait()
	return changed.Load()
}
