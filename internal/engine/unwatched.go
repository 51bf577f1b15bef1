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
	kind    callKind
	repeat  func(context.Context) outcome
	outcome outcome
}

type callKind int

const (
	dial      callKind = iota // a handshake, which asks nothing of the API server
	request                   // one request
	discovery                 // aggregated discovery, which reads /api and /apis
)

func (k callKind) requests() int { return [...]int{dial: 0, request: 1, discovery: 2}[k] }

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

// worthRepeating picks the calls to poll. A ready answer depends on all of them. A blocked one usually needs every
// refused call to pass, so one refused request per poll is enough. They take turns, since a check may not need them all.
func worthRepeating(calls []unwatchedCall, ready bool, turn int) (picked []unwatchedCall) {
	if ready {
		return calls
	}
	var costly []unwatchedCall
	for _, call := range calls {
		switch {
		case call.outcome.effect == passed:
		case call.outcome.effect == unclear, call.kind == dial:
			picked = append(picked, call)
		default:
			costly = append(costly, call)
		}
	}
	if len(costly) > 0 {
		picked = append(picked, costly[turn%len(costly)])
	}
	return picked
}

// requestsOf counts discovery once, since calls that are repeated together share it.
func requestsOf(calls []unwatchedCall) (requests int) {
	shared := 0
	for _, call := range calls {
		if call.kind == discovery {
			shared = discovery.requests()
		} else {
			requests += call.kind.requests()
		}
	}
	return requests + shared
}

func anyChanged(ctx context.Context, calls []unwatchedCall) bool {
	var changed atomic.Bool
	var all sync.WaitGroup
	for _, call := range calls {
		all.Go(func() {
			if call.repeat(ctx) != call.outcome {
				changed.Store(true)
			}
		})
	}
	all.Wait()
	return changed.Load()
}
