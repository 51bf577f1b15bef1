// Package retry wakes the controllers of workloads whose pods were refused while a webhook was down. Left alone, such a
// controller backs off for up to 1,000 seconds. Every replica runs it, since after an outage a leader can take longer
// to be elected than a replica to be reachable.
package retry

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/failedcreate"
	"ready.io/readygate/internal/query"
)

const (
	workers = 16
	// A cause is checked once in each period, however many workloads of the namespace wait for it.
	checkPeriod     = time.Second
	checksPerSecond = 100
	// A workload that still lacks pods is woken again after 1, 2, 4, 8 and 16 s, as another API server may have lagged.
	firstPause = time.Second
	maxWakes   = 6
	// forgetAfter outlasts two of the longest pauses of a controller that is still trying.
	forgetAfter = 40 * time.Minute

	// Tenants can write Events, so these bound the memory. A workload past them is left to its controller.
	maxPerNamespace = 2000
	maxWorkloads    = 10000
)

// Options configure a Waker.
type Options struct {
	// Namespace is the injector's own.
	Namespace string
	Policy    query.Policy
	Budget    *budget.Budget
	Log       logr.Logger
}

// Waker follows refused workloads until they have their pods.
type Waker struct {
	Options
	live   *cluster.Cluster
	events coreclient.EventInterface
	probe  probe

	workloadQueue *fairqueue.Queue[failedcreate.Workload]
	causeQueue    *fairqueue.Queue[cause]

	mu       sync.Mutex
	followed followed
	waiting  map[cause][]failedcreate.Workload // each key is in causeQueue, or has a timer
}

// cause is checked for one namespace, under its tenancy rules.
type cause struct{ namespace, requirement string }

// New makes no request.
func New(cfg *rest.Config, o Options) (*Waker, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter, cfg.Timeout = -1, nil, 0 // the workers bound the load
	live, err := cluster.New(cfg, nil)
	if err != nil {
		return nil, err
	}
	cfg.ContentType = runtime.ContentTypeProtobuf
	core, err := coreclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	return &Waker{
		Options: o, live: live, events: core.Events(""), probe: probe{live: live, namespace: o.Namespace},
		followed: newFollowed(), waiting: map[cause][]failedcreate.Workload{},
	}, nil
}

// Run works until ctx ends.
func (w *Waker) Run(ctx context.Context) {
	w.workloadQueue = fairqueue.New(ctx, []fairqueue.Lane{{Workers: workers}},
		func(workload failedcreate.Workload, _ int) { w.examine(ctx, workload) })
	w.causeQueue = fairqueue.New(ctx, []fairqueue.Lane{{Workers: workers, Rate: rate.NewLimiter(checksPerSecond, checksPerSecond)}},
		func(c cause, _ int) { w.check(ctx, c) })
	w.followEvents(ctx)
	w.workloadQueue.Wait()
	w.causeQueue.Wait()
}

// note takes in an Event. A workload that is followed is always in workloadQueue, in waiting, or behind a timer.
func (w *Waker) note(failure failedcreate.Failure) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.followed.note(failure, time.Now()) {
		w.enqueue(failure.Workload)
	}
}

func (w *Waker) enqueue(workload failedcreate.Workload) {
	w.workloadQueue.Add(workload.Namespace, 0, workload)
}

// examine forgets a workload, has it wait for its cause to end, or wakes it.
func (w *Waker) examine(ctx context.Context, workload failedcreate.Workload) {
	w.mu.Lock()
	e := w.followed.entries[workload]
	seen := *e
	w.mu.Unlock()

	lasts := seen.isLive(time.Now())
	if lasts {
		var err error
		_, overBudget := w.Budget.Do(ctx, workload.Namespace, 0, func(ctx context.Context) { lasts, err = seen.Lasts(ctx, w.live) })
		lasts = lasts || err != nil || overBudget != nil // a needless wake costs little
	}
	if lasts && seen.causeEnded {
		if err := w.live.Wake(ctx, workload.Ref); err != nil && ctx.Err() == nil {
			w.Log.Error(err, "Cannot wake a workload's controller", "workload", workload.String())
		}
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	e.causeEnded = false
	switch {
	case !lasts && e.notedAt != seen.notedAt: // it was refused again meanwhile
		w.enqueue(workload)
	case !lasts:
		w.followed.forget(workload)
	case seen.causeEnded:
		time.AfterFunc(firstPause<<e.wakes, func() { w.enqueue(workload) })
		e.wakes++
	default:
		if e.wakes == 0 {
			w.Log.Info("A workload's pods were refused; its controller is woken once they would be admitted", "workload", workload.String())
		}
		c := cause{workload.Namespace, e.Cause.Requirement}
		if w.waiting[c] == nil {
			w.causeQueue.Add(c.namespace, 0, c)
		}
		w.waiting[c] = append(w.waiting[c], workload)
	}
}

// check hands back the workloads that need not wait for a cause any longer.
func (w *Waker) check(ctx context.Context, c cause) {
	ended := w.probe.reachesUs(ctx) && w.holds(ctx, c)

	w.mu.Lock()
	defer w.mu.Unlock()
	var left []failedcreate.Workload
	for _, workload := range w.waiting[c] {
		e := w.followed.entries[workload]
		current := e.isLive(time.Now()) && e.Cause.Requirement == c.requirement
		if current && !ended {
			e.wakes = 0
			left = append(left, workload)
			continue
		}
		e.causeEnded = current
		w.enqueue(workload)
	}
	if left == nil {
		delete(w.waiting, c)
		return
	}
	w.waiting[c] = left
	time.AfterFunc(checkPeriod, func() { w.causeQueue.Add(c.namespace, 0, c) })
}
