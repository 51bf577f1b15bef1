// Package fairqueue is a work queue in which tenants take turns, so that one tenant's backlog delays no other.
package fairqueue

import (
	"container/list"
	"context"
	"sync"
)

// Queue hands out items by priority, lowest number first, and within a priority from each tenant in turn.
// An item is queued at most once and is never with two workers at a time.
type Queue[T comparable] struct {
	mu     sync.Mutex
	levels []*level
	queued map[T]place
	taken  map[T]*request // non-nil if the item was added again meanwhile
	filled chan struct{}
}

type request struct {
	tenant   string
	priority int
}

type place struct {
	request
	element *list.Element
}

type level struct {
	turns list.List // of *line
	lines map[string]*line
}

type line struct {
	items list.List
	turn  *list.Element
}

// New returns a queue with priorities from 0 to priorities-1.
func New[T comparable](priorities int) *Queue[T] {
	q := &Queue[T]{queued: map[T]place{}, taken: map[T]*request{}, filled: make(chan struct{}, 1)}
	for range priorities {
		q.levels = append(q.levels, &level{lines: map[string]*line{}})
	}
	return q
}

// Add queues an item. One that is queued already keeps its place unless the new priority is more urgent.
func (q *Queue[T]) Add(tenant string, priority int, item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := request{tenant, priority}
	if again, taken := q.taken[item]; taken {
		if again == nil || priority < again.priority {
			q.taken[item] = &r
		}
		return
	}
	if old, queued := q.queued[item]; queued {
		if old.priority <= priority {
			return
		}
		q.remove(item)
	}
	q.push(r, item)
}

// Get blocks until there is an item or ctx ends. The caller must call Done with the item.
func (q *Queue[T]) Get(ctx context.Context) (item T, priority int, ok bool) {
	for ctx.Err() == nil {
		if item, priority, ok = q.take(); ok {
			return item, priority, true
		}
		select {
		case <-q.filled:
		case <-ctx.Done():
		}
	}
	return item, 0, false
}

// Done lets the item be handed out again.
func (q *Queue[T]) Done(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	again := q.taken[item]
	delete(q.taken, item)
	if again != nil {
		q.push(*again, item)
	}
}

// Remove withdraws an item that is still queued.
func (q *Queue[T]) Remove(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, queued := q.queued[item]; queued {
		q.remove(item)
	}
}

func (q *Queue[T]) take() (item T, priority int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for priority, l := range q.levels {
		turn := l.turns.Front()
		if turn == nil {
			continue
		}
		l.turns.MoveToBack(turn)
		item = turn.Value.(*line).items.Front().Value.(T)
		q.remove(item)
		q.taken[item] = nil
		if len(q.queued) > 0 {
			q.wakeWorker()
		}
		return item, priority, true
	}
	return item, 0, false
}

func (q *Queue[T]) push(r request, item T) {
	l := q.levels[r.priority]
	ln := l.lines[r.tenant]
	if ln == nil {
		ln = &line{}
		ln.turn = l.turns.PushBack(ln)
		l.lines[r.tenant] = ln
	}
	q.queued[item] = place{r, ln.items.PushBack(item)}
	q.wakeWorker()
}

func (q *Queue[T]) remove(item T) {
	p := q.queued[item]
	delete(q.queued, item)
	l := q.levels[p.priority]
	ln := l.lines[p.tenant]
	ln.items.Remove(p.element)
	if ln.items.Len() == 0 {
		l.turns.Remove(ln.turn)
		delete(l.lines, p.tenant)
	}
}

func (q *Queue[T]) wakeWorker() {
	select {
	case q.filled <- struct{}{}:
	default:
	}
}
