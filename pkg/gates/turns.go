package gates

import (
	"context"
	"sync"
)

// celTurns lets each namespace's pods evaluate one expression at a time, which
// bounds the processor time and the objects in memory that one tenant can claim.
var celTurns turns

var recordTurns turns

// turns is a lock for each key.
type turns struct {
	mu    sync.Mutex
	taken map[string]chan struct{} // closed when the turn ends
}

func (t *turns) take(ctx context.Context, key string) (end func(), err error) {
	for {
		t.mu.Lock()
		ended, taken := t.taken[key]
		if !taken {
			if t.taken == nil {
				t.taken = map[string]chan struct{}{}
			}
			ended = make(chan struct{})
			t.taken[key] = ended
		}
		t.mu.Unlock()
		if !taken {
			return func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				delete(t.taken, key)
				close(ended)
			}, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
