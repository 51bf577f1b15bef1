// Package budget divides the injector's memory, in bytes, so that no namespace can exhaust it or shut another out.
//
// What is kept while pods wait is reserved with [Budget.Keep]. What is read and decoded for a moment is charged to the
// work that [Budget.Do] runs. A nil Budget, and a context that did not come from one, allow everything.
package budget

import (
	"math"
	"sync"
)

const (
	mebibyte = 1 << 20
	// overhead is the program's code, the idle process, and room for the garbage collector.
	overhead = 88 * mebibyte
)

// Limits are in bytes, and add up to the whole budget.
type Limits struct {
	// Kept is for pods, and the results that they wait on.
	Kept int
	// Shared is for all work that runs side by side. Very small work may take as much again, out of the overhead.
	Shared int
	// Alone is for the one piece of work that did not fit its namespace's share. No work may take more.
	Alone int
}

// Budget is safe for concurrent use.
type Budget struct {
	limits Limits
	alone  *turns

	mu                    sync.Mutex
	kept, inTurn, working ledger
	reservations          map[any]Claim // by owner
}

// New returns a budget of which nothing is used.
func New(limits Limits) *Budget {
	return &Budget{limits: limits, alone: newTurns(), kept: newLedger(), inTurn: newLedger(), working: newLedger(), reservations: map[any]Claim{}}
}

// ForMemory returns the budget of a process with this memory limit. It is nil if the Go runtime has no limit.
func ForMemory(limit int64) *Budget {
	if limit == math.MaxInt64 {
		return nil
	}
	whole := int(limit) - overhead
	// Work needs little more in a large cluster, so a higher limit goes mostly to what is kept.
	shared := min(max(whole/8, 8*mebibyte), 128*mebibyte)
	alone := min(max(whole/3, 32*mebibyte), 256*mebibyte)
	return New(Limits{Kept: max(whole-shared-alone, 8*mebibyte), Shared: shared, Alone: alone})
}

// ledger counts bytes, in all and by account. An account is a namespace, or one kind of work in a namespace.
type ledger struct {
	total     int
	byAccount map[string]int
}

func newLedger() ledger { return ledger{byAccount: map[string]int{}} }

func (l *ledger) add(account string, bytes int) {
	l.total += bytes
	l.byAccount[account] += bytes
	if l.byAccount[account] == 0 {
		delete(l.byAccount, account)
	}
}

// leaves reports whether, with more bytes, the account would leave so many times its own use free.
// However many accounts take all that this allows, some is left for the next.
func (l *ledger) leaves(times int, account string, more, limit int) bool {
	return times*(l.byAccount[account]+more) <= limit-l.total-more
}
