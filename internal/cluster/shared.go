package cluster

import (
	"context"
	"sync"
)

// shared lets concurrent callers share a read. Unlike singleflight it never
// joins a read under way, whose answer may be older than the question: callers
// who arrive meanwhile share the next one. Reads never overlap.
type shared[T any] struct {
	mu      sync.Mutex
	running bool
	next    *round[T]
}

type round[T any] struct {
	run     func()
	cancel  context.CancelFunc
	callers int // guarded by shared.mu

	done  chan struct{}
	value T
	err   error
}

func (s *shared[T]) do(ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	r := s.join(ctx, read)
	defer s.leave(r)
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (s *shared[T]) join(ctx context.Context, read func(context.Context) (T, error)) *round[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		// The read belongs to all its callers, so it outlives the first.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		r := &round[T]{cancel: cancel, done: make(chan struct{})}
		r.run = func() {
			r.value, r.err = read(ctx)
			close(r.done)
		}
		s.next = r
	}
	s.next.callers++
	if !s.running {
		s.running = true
		go s.drain()
	}
	return s.next
}

// leave abandons a read that nobody waits for any more.
func (s *shared[T]) leave(r *round[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.callers--; r.callers > 0 {
		return
	}
	r.cancel()
	if s.next == r {
		s.next = nil
	}
}

func (s *shared[T]) drain() {
	for {
		s.mu.Lock()
		r := s.next
		s.next, s.running = nil, r != nil
		s.mu.Unlock()
		if r == nil {
			return
		}
		r.run()
	}
}

// sharedByKey is a shared for each key that has callers.
type sharedByKey[K comparable, T any] struct {
	mu     sync.Mutex
	active map[K]*counted[T]
}

type counted[T any] struct {
	shared[T]
	users int
}

func (s *sharedByKey[K, T]) do(ctx context.Context, key K, read func(context.Context) (T, error)) (T, error) {
	s.mu.Lock()
	if s.active == nil {
		s.active = map[K]*counted[T]{}
	}
	if s.active[key] == nil {
		s.active[key] = &counted[T]{}
	}
	entry := s.active[key]
	entry.users++
	s.mu.Unlock()

	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if entry.users--; entry.users == 0 {
			delete(s.active, key)
		}
	}()
	return entry.do(ctx, read)
}
