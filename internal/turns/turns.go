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
		end, ended := t.Try(key)
		if end != nil {
			return end, nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Try takes the key's turn if it is free. Otherwise it returns a channel that is closed when the present turn ends.
func (t *ByKey) Try(key string) (end func(), ended <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if present, taken := t.taken[key]; taken {
		return nil, present
	}
	if t.taken == nil {
		t.taken = map[string]chan struct{}{}
	}
	mine := make(chan struct{})
	t.taken[key] = mine
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.taken, key)
		close(mine)
	}, nil
}
