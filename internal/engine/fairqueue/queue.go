// Package fairqueue is a work queue in which tenants take turns, so that one tenant's backlog delays no other.
package fairqueue

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Lane is a class of work, with workers of its own.
type Lane struct {
	// Workers bounds the items in progress. One tenant can use at most half of the idle workers, so a tenant
	// whose work hangs does not delay the others.
	Workers int
	// Rate, if set, paces the lane. Lanes that share a limiter take turns at it.
	Rate *rate.Limiter
}

// Queue has each item at most once in each lane, and never with two workers at a time.
type Queue[T comparable] struct {
	done    <-chan struct{}
	work    func(item T, lane int)
	workers sync.WaitGroup

	mu        sync.Mutex
	lanes     []*lane[T]
	lastToken int                // the lane that got the last token
	busy      map[T][]request[T] // the items in progress, each with the requests for it that came meanwhile
	timer     *time.Timer
}

type request[T comparable] struct {
	item       T
	tenant     string
	lane, cost int
}

type lane[T comparable] struct {
	limiter    *rate.Limiter
	idle       int       // workers
	turns      list.List // of *tenantQueue
	tenants    map[string]*tenantQueue
	queued     map[T]*list.Element // of *request, in a tenantQueue
	inProgress map[string]int      // workers, by tenant
}

// tenantQueue holds one tenant's requests in one lane.
type tenantQueue struct {
	tenant   string
	requests list.List
	turn     *list.Element
}

// New returns a queue that calls work for each item, until ctx ends. A lane's number is its index.
func New[T comparable](ctx context.Context, lanes []Lane, work func(item T, lane int)) *Queue[T] {
	q := &Queue[T]{done: ctx.Done(), work: work, busy: map[T][]request[T]{}}
	for _, l := range lanes {
		q.lanes = append(q.lanes, &lane[T]{limiter: l.Rate, idle: l.Workers, tenants: map[string]*tenantQueue{}, queued: map[T]*list.Element{}, inProgress: map[string]int{}})
	}
	return q
}

// Add queues an item. One that is in the lane already keeps its place.
func (q *Queue[T]) Add(tenant string, lane int, item T) { q.AddCostly(tenant, lane, item, 1) }

// AddCostly is Add for an item that takes several of a paced lane's tokens. It takes one in each turn, so it does not delay other tenants.
func (q *Queue[T]) AddCostly(tenant string, lane int, item T, cost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.push(request[T]{item, tenant, lane, cost})
	q.dispatch()
}

// Remove withdraws an item from every lane.
func (q *Queue[T]) Remove(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, l := range q.lanes {
		l.remove(item)
	}
	if _, busy := q.busy[item]; busy {
		q.busy[item] = nil
	}
}

// Backlog is the number of a tenant's items that wait in a lane.
func (q *Queue[T]) Backlog(tenant string, lane int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if tq := q.lanes[lane].tenants[tenant]; tq != nil {
		return tq.requests.Len()
	}
	return 0
}

// Wait returns once the context has ended and no work is in progress.
func (q *Queue[T]) Wait() {
	<-q.done
	q.wake() // any dispatch that began before the end has now returned
	q.workers.Wait()
}

func (q *Queue[T]) push(r request[T]) {
	l := q.lanes[r.lane]
	if l.queued[r.item] != nil {
		return
	}
	if later, busy := q.busy[r.item]; busy {
		if !slices.ContainsFunc(later, func(other request[T]) bool { return other.lane == r.lane }) {
			q.busy[r.item] = append(later, r)
		}
		return
	}
	tq := l.tenants[r.tenant]
	if tq == nil {
		tq = &tenantQueue{tenant: r.tenant}
		tq.turn = l.turns.PushBack(tq)
		l.tenants[r.tenant] = tq
	}
	l.queued[r.item] = tq.requests.PushBack(&r)
}

func (q *Queue[T]) wake() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dispatch()
}

// dispatch starts all that may start now, and sets the timer for the next token.
func (q *Queue[T]) dispatch() {
	select {
	case <-q.done:
		return
	default:
	}
	var pause time.Duration
	for moved := true; moved; {
		moved, pause = false, 0
		for i, first := 0, q.lastToken+1; i < len(q.lanes); i++ {
			l := q.lanes[(first+i)%len(q.lanes)]
			tq := l.next()
			if tq == nil {
				continue
			}
			if l.limiter == nil || l.limiter.Allow() {
				q.takeTurn(l, tq)
				moved = true
			} else if wait := l.untilToken(); pause == 0 || wait < pause {
				pause = wait
			}
		}
	}
	if q.timer != nil {
		q.timer.Stop()
	}
	if pause > 0 {
		q.timer = time.AfterFunc(pause, q.wake)
	}
}

func (q *Queue[T]) takeTurn(l *lane[T], tq *tenantQueue) {
	l.turns.MoveToBack(tq.turn)
	r := tq.requests.Front().Value.(*request[T])
	if l.limiter != nil {
		q.lastToken = r.lane
		r.cost--
		if r.cost > 0 {
			return
		}
	}
	l.remove(r.item)
	if _, busy := q.busy[r.item]; busy {
		q.push(*r)
		return
	}
	q.busy[r.item] = nil
	l.idle--
	l.inProgress[r.tenant]++
	q.workers.Go(func() {
		q.work(r.item, r.lane)
		q.finish(l, r)
	})
}

func (q *Queue[T]) finish(l *lane[T], r *request[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l.idle++
	l.inProgress[r.tenant]--
	if l.inProgress[r.tenant] == 0 {
		delete(l.inProgress, r.tenant)
	}
	later := q.busy[r.item]
	delete(q.busy, r.item)
	for _, again := range later {
		q.push(again)
	}
	q.dispatch()
}

// next is the first tenant in turn that may have another worker.
func (l *lane[T]) next() *tenantQueue {
	for turn := l.turns.Front(); turn != nil && l.idle > 0; turn = turn.Next() {
		if tq := turn.Value.(*tenantQueue); l.inProgress[tq.tenant] < l.idle {
			return tq
		}
	}
	return nil
}

func (l *lane[T]) remove(item T) {
	element := l.queued[item]
	if element == nil {
		return
	}
	delete(l.queued, item)
	tq := l.tenants[element.Value.(*request[T]).tenant]
	tq.requests.Remove(element)
	if tq.requests.Len() == 0 {
		l.turns.Remove(tq.turn)
		delete(l.tenants, tq.tenant)
	}
}

func (l *lane[T]) untilToken() time.Duration {
	return max(time.Millisecond, time.Duration((1-l.limiter.Tokens())/float64(l.limiter.Limit())*float64(time.Second)))
}
