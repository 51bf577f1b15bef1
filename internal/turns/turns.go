// Package turns has a lock for each key, for which a caller waits only as long as its context lasts.
package turns

import (
	"context"
	"sync"
)

// ByKey is ready to use as it is.
type ByKey struct {
	mu    sync.Mutex
	taken map[string]chan struct{} // closed when the turn ends
}

// Take waits until nobody else has the key's turn.
func (t *ByKey) Take(ctx context.Context, key string) (end func(), err error) {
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
