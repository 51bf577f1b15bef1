package budget

import (
	"context"
	"slices"
	"sync"
)

// turns is a lock that goes round the accounts that wait for it, however many waiters each has.
type turns struct {
	mu      sync.Mutex
	taken   bool
	order   []string                   // the accounts in waiting
	waiting map[string][]chan struct{} // each is closed when its turn has come
}

func newTurns() *turns { return &turns{waiting: map[string][]chan struct{}{}} }

func (t *turns) tryTake() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	free := !t.taken
	t.taken = true
	return free
}

func (t *turns) take(ctx context.Context, account string) error {
	turn := t.join(account)
	select {
	case <-turn:
		return nil
	case <-ctx.Done():
		if !t.leave(account, turn) {
			t.pass()
		}
		return ctx.Err()
	}
}

func (t *turns) join(account string) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	turn := make(chan struct{})
	if !t.taken {
		t.taken = true
		close(turn)
		return turn
	}
	if _, inOrder := t.waiting[account]; !inOrder {
		t.order = append(t.order, account)
	}
	t.waiting[account] = append(t.waiting[account], turn)
	return turn
}

// leave returns false if the turn has come meanwhile.
func (t *turns) leave(account string, turn chan struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.waiting[account], turn)
	if i >= 0 {
		t.waiting[account] = slices.Delete(t.waiting[account], i, i+1)
	}
	return i >= 0
}

// pass ends a turn.
func (t *turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.order) > 0 {
		account := t.order[0]
		t.order = t.order[1:]
		if waiters := t.waiting[account]; len(waiters) > 0 {
			t.order, t.waiting[account] = append(t.order, account), waiters[1:]
			close(waiters[0])
			return
		}
		delete(t.waiting, account)
	}
	t.taken = false
}
