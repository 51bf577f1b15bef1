// Package migrations keeps the evidence that a Job has run, without waiting for a pod to ask. Every replica follows the
// cluster's Jobs and their Events, and writes the ReadyRecord of each workload that names a Job when that Job ends.
package migrations

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/pkg/gates"
)

const (
	workers = 8
	// fillTimeout is how long pods wait for the first lists of Jobs and Events.
	fillTimeout = 20 * time.Second
	retryDelay  = 2 * time.Second
	maxRetries  = 6
)

// Keeper follows Jobs, and the workloads that wait for them.
type Keeper struct {
	Runs *watch.JobRuns

	budget    *budget.Budget
	live      *cluster.Cluster
	typed     kubernetes.Interface
	metadata  metadata.Interface
	excluded  []string
	filled    chan struct{}
	workloads workloadIndex
	queue     *fairqueue.Queue[task]
}

// task is a workload to bring up to date, or a Job to describe in an Event.
type task struct {
	gates.Ref
	retries int
}

// New makes no request.
func New(cfg *rest.Config, memory *budget.Budget, excludedNamespaces []string) (*Keeper, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter, cfg.Timeout = -1, nil, 0 // the workers bound the load
	k := &Keeper{budget: memory, excluded: excludedNamespaces, filled: make(chan struct{})}
	k.Runs = watch.NewJobRuns(k.filled)
	var err error
	k.live, err = cluster.New(cfg, nil)
	if err != nil {
		return nil, err
	}
	k.metadata, err = metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	cfg.ContentType = runtime.ContentTypeProtobuf
	k.typed, err = kubernetes.NewForConfig(cfg)
	return k, err
}

// Run works until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	k.queue = fairqueue.New(ctx, []fairqueue.Lane{{Workers: workers}}, func(t task, _ int) { k.work(ctx, t) })
	var all, firstLists sync.WaitGroup
	for _, follow := range []func(context.Context, func()){k.followJobs, k.followEvents} {
		firstLists.Add(1)
		all.Go(func() { follow(ctx, sync.OnceFunc(firstLists.Done)) })
	}
	fill := sync.OnceFunc(func() { close(k.filled) })
	defer time.AfterFunc(fillTimeout, fill).Stop()
	go func() {
		firstLists.Wait()
		fill()
	}()
	for _, resource := range []gates.Resource{gates.Deployments, gates.StatefulSets, gates.DaemonSets, gates.CronJobs} {
		all.Go(func() { k.followWorkloads(ctx, resource) })
	}
	all.Wait()
	k.queue.Wait()
}

func (k *Keeper) enqueue(t task) {
	if !slices.Contains(k.excluded, t.Namespace) {
		k.queue.Add(t.Namespace, 0, t)
	}
}

func (k *Keeper) work(ctx context.Context, t task) {
	do := k.record
	if t.Resource == gates.Jobs {
		do = k.describe
	}
	var err error
	if _, overBudget := k.budget.Do(ctx, t.Namespace, 0, func(ctx context.Context) { err = do(ctx, t.Ref) }); overBudget != nil {
		err = overBudget
	}
	switch {
	case err == nil || ctx.Err() != nil:
	case t.retries < maxRetries:
		time.AfterFunc(retryDelay<<t.retries, func() { k.enqueue(task{t.Ref, t.retries + 1}) })
	default:
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot keep the evidence of a Job", "for", t.String())
	}
}

// relist repeats a list until it succeeds, since the watch that has just started tells nothing of the past.
func relist(ctx context.Context, list func() error) {
	for range maxRetries {
		if list() == nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryDelay):
		}
	}
}
