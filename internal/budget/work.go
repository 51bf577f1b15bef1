package budget

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// TooLargeError means that one piece of work needs more than any may have.
type TooLargeError struct{ Limit int }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("takes more than the %d MiB of memory that the injector has for one check or request", e.Limit/mebibyte)
}

// ErrOverShare is returned by [Budget.Try] for work that would have to wait for its turn.
var ErrOverShare = errors.New("the work is past its namespace's share")

// Usage is what a piece of work was charged.
type Usage struct {
	// Largest is the most that it asked of [Need].
	Largest int
	// Held is what it asked of [Charge] and did not refund, and so the size of its result.
	Held int
}

// meter is one attempt at a piece of work.
type meter struct {
	budget   *Budget
	account  string
	expected int
	stop     context.CancelFunc
	ended    atomic.Bool

	// Guarded by Budget.mu.
	Usage
	shared int   // its bytes in Budget.working
	alone  bool  // it has the turn
	err    error // why it may go no further
}

type meterKey struct{}

// Do runs work, which charges what it reads to the context that it is given. The account starts with the bytes that are expected.
//
// Work that outgrows its account's share goes on alone if no other does. Otherwise its context is cancelled, and it is run
// again when the account's turn has come: work that waited where it stood would hold on to its memory.
// After an error, which is ctx's or a [TooLargeError], the work's result must not be used.
func (b *Budget) Do(ctx context.Context, account string, expected int, work func(context.Context)) (Usage, error) {
	usage, err := b.Try(ctx, account, expected, work)
	if !errors.Is(err, ErrOverShare) || meterOf(ctx) != nil {
		return usage, err
	}
	if err := b.alone.take(ctx, account); err != nil {
		return Usage{}, err
	}
	return (&meter{budget: b, account: account, alone: true}).run(ctx, work)
}

// Try is Do for a caller who must not wait.
func (b *Budget) Try(ctx context.Context, account string, expected int, work func(context.Context)) (Usage, error) {
	if b == nil {
		work(ctx)
		return Usage{}, nil
	}
	if outer := meterOf(ctx); outer != nil { // to wait for the turn here could be to wait for itself
		work(ctx)
		return Usage{}, outer.update(func() {})
	}
	return (&meter{budget: b, account: account, expected: min(expected, b.limits.Alone)}).run(ctx, work)
}

func (m *meter) run(ctx context.Context, work func(context.Context)) (usage Usage, err error) {
	ctx, m.stop = context.WithCancel(context.WithValue(ctx, meterKey{}, m))
	defer func() { usage, err = m.end() }()
	if m.update(func() {}) == nil {
		work(ctx)
	}
	return usage, err
}

func (m *meter) end() (Usage, error) {
	m.stop()
	m.budget.mu.Lock()
	defer m.budget.mu.Unlock()
	m.ended.Store(true)
	m.setShared(0)
	if m.alone {
		m.budget.alone.pass()
	}
	return m.Usage, m.err
}

// update changes the usage, and stops the work if that does not fit.
func (m *meter) update(change func()) error {
	if m == nil {
		return nil
	}
	b := m.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.err != nil || m.ended.Load() {
		return m.err
	}
	change()
	bytes := m.Largest + m.Held
	wanted := max(bytes, m.expected)
	switch {
	case bytes > b.limits.Alone:
		m.err = TooLargeError{b.limits.Alone}
	case m.alone:
	case wanted <= m.shared || b.hasShared(m.account, wanted-m.shared):
		m.setShared(wanted)
	case b.alone.tryTake():
		m.alone = true
		m.setShared(0)
	default:
		m.err = ErrOverShare
	}
	if m.err != nil {
		m.stop()
	}
	return m.err
}

// hasShared lets an account with very little work overdraw. Dozens of busy accounts leave next to nothing between them,
// and its small check would otherwise wait minutes for a turn behind each of their large ones.
func (b *Budget) hasShared(account string, more int) bool {
	const smallAccounts = 64
	limit := b.limits.Shared
	isSmall := b.working.byAccount[account]+more <= limit/smallAccounts
	return b.working.leaves(2, account, more, limit) || isSmall && b.working.total+more <= 2*limit
}

func (m *meter) setShared(bytes int) {
	m.budget.working.add(m.account, bytes-m.shared)
	m.shared = bytes
}

// meterOf is nil for a goroutine that the work has left behind.
func meterOf(ctx context.Context) *meter {
	m, _ := ctx.Value(meterKey{}).(*meter)
	if m == nil || m.ended.Load() {
		return nil
	}
	return m
}

// Need comes before the decoding of one object. Work goes through objects one by one, so it pays only for the largest.
func Need(ctx context.Context, bytes int) error {
	m := meterOf(ctx)
	return m.update(func() { m.Largest = max(m.Largest, bytes) })
}

// Charge is for bytes that add up. They count until they are refunded.
func Charge(ctx context.Context, bytes int) error {
	m := meterOf(ctx)
	return m.update(func() { m.Held += bytes })
}

// Refund undoes Charge.
func Refund(ctx context.Context, bytes int) { _ = Charge(ctx, -bytes) }

// Exempt returns a context for a read that several pieces of work share, or that outlives the work. No work can stop it.
func Exempt(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), meterKey{}, (*meter)(nil))
}
