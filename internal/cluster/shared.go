package cluster

import (
	"context"
	"sync"

	"ready.io/readygate/internal/budget"
)

// shared lets concurrent callers with one key share a read. Unlike singleflight it never
// joins a read under way, whose answer may be older than the question: callers
// who arrive meanwhile share the next one. Reads for a key never overlap.
type shared[K comparable, T any] struct {
	mu sync.Mutex
	// next has a key while its reads are running. The value is the read that callers can still join, or nil.
	next map[K]*round[T]
}

type round[T any] struct {
	run     func()
	cancel  context.CancelFunc
	callers int // guarded by shared.mu

	done  chan struct{}
	value T
	err   error
}

func (s *shared[K, T]) do(ctx context.Context, key K, read func(context.Context) (T, error)) (T, error) {
	r := s.join(ctx, key, read)
	defer s.leave(key, r)
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (s *shared[K, T]) join(ctx context.Context, key K, read func(context.Context) (T, error)) *round[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = map[K]*round[T]{}
	}
	r, running := s.next[key]
	if r == nil {
		// The read belongs to all its callers, so it outlives the first.
		ctx, cancel := context.WithCancel(budget.Exempt(ctx))
		r = &round[T]{cancel: cancel, done: make(chan struct{})}
		r.run = func() {
			r.value, r.err = read(ctx)
			close(r.done)
		}
		s.next[key] = r
	}
	r.callers++
	if !running {
		go s.drain(key)
	}
	return r
}

// leave abandons a read that nobody waits for any more.
func (s *shared[K, T]) leave(key K, r *round[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.callers--
	if r.callers > 0 {
		return
	}
	r.cancel()
	if s.next[key] == r {
		s.next[key] = nil
	}
}

func (s *shared[K, T]) drain(key K) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := s.next[key]; r != nil; r = s.next[key] {
		s.next[key] = nil
		s.mu.Unlock()
		r.run()
		s.mu.Lock()
	}
	delete(s.next, key)
}
