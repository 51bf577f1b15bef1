// Package controller decides when gated pods may start, and says on each pod what it is waiting for.
package controller

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/engine/fairqueue"
	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/query"
)

// eventCacheSize is how many Events are kept to count their repeats. The default would hold 10 MiB for ever after a burst.
const eventCacheSize = 256

// Options configure Run.
type Options struct {
	Policy query.Policy
	// DefaultTimeout applies to pods that a scheduling gate holds. An init container carries its own.
	DefaultTimeout     time.Duration
	ExcludedNamespaces []string
	// Budget, if set, bounds memory.
	Budget  *budget.Budget
	JobRuns *watch.JobRuns
	Log     logr.Logger
	Metrics *Metrics
}

type controller struct {
	Options
	pods    cluster.Pods
	cluster *cluster.Cluster
	engine  *engine.Engine
	events  record.EventRecorder
	pending cache.Store // of *podstate.Pod and *overLimitPod
	queue   *fairqueue.Queue[cache.ObjectName]

	mu       sync.Mutex
	entries  map[cache.ObjectName]*podEntry // each is used only by the worker that has the pod
	searches map[string]deadlockSearch      // the last one of each namespace
}

// Run serves one term of leadership, until ctx ends. All that a later term needs is on the pods.
func Run(ctx context.Context, cfg *rest.Config, o Options) error {
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, o.Log))
	defer cancel()
	c, err := newController(ctx, cfg, o)
	if err != nil {
		return fmt.Errorf("starting the controller: %w", err)
	}

	broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(record.CorrelatorOptions{LRUCacheSize: eventCacheSize}))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: c.pods.Events("")})
	c.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "readygate"})

	var informer cache.Controller
	c.pending, informer = c.watchPendingPods()
	var all sync.WaitGroup
	all.Go(func() { informer.RunWithContext(ctx) })
	all.Go(func() { c.listUnwatched(ctx, informer.HasSynced) })
	all.Go(func() { c.countUngated(ctx, informer.HasSynced) })
	all.Go(func() { c.copyFindings(ctx) })
	all.Go(func() { c.searchDeadlocks(ctx) })
	all.Go(func() { c.releaseUncached(ctx, informer.HasSynced) })
	all.Go(c.queue.Wait)
	all.Wait()
	for _, e := range c.entries {
		c.forget(e)
	}
	c.releasePods(func(cache.ObjectName) bool { return true })
	return nil
}

func newController(ctx context.Context, cfg *rest.Config, o Options) (*controller, error) {
	// The workers and the engine bound the load. A client-side limit would put releases behind everything else.
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter = -1, nil
	live, err := cluster.New(cfg, nil)
	if err != nil {
		return nil, err
	}
	c := &controller{Options: o, cluster: live, entries: map[cache.ObjectName]*podEntry{}, searches: map[string]deadlockSearch{}}
	c.queue = fairqueue.New(ctx, plan.Lanes(), func(name cache.ObjectName, lane int) { c.reconcile(ctx, name, lane) })
	c.engine, err = engine.New(ctx, cfg, live, engine.Options{Index: true, Budget: o.Budget, JobRuns: o.JobRuns, Checked: o.Metrics.countEvaluation})
	if err != nil {
		return nil, err
	}
	c.pods, err = cluster.NewPods(cfg)
	return c, err
}

func (c *controller) enqueue(name cache.ObjectName, lane int) {
	c.queue.Add(name.Namespace, lane, name)
}

// watchPendingPods selects by phase, so a pod that has started leaves the cache without a write of ours.
func (c *controller) watchPendingPods() (cache.Store, cache.Controller) {
	enqueue := func(p metav1.Object) { c.enqueue(cache.MetaObjectToName(p), plan.Urgent) }
	return cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(c.pods.RESTClient(), "pods", metav1.NamespaceAll,
			func(o *metav1.ListOptions) {
				o.LabelSelector, o.FieldSelector = names.GatedLabel, "status.phase=Pending"
			}),
		ObjectType: &corev1.Pod{},
		Transform: func(object any) (any, error) {
			if p, ok := object.(*corev1.Pod); ok {
				return c.summarise(podstate.Of(p)), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(p any) { enqueue(p.(metav1.Object)) },
			UpdateFunc: func(_, p any) { enqueue(p.(metav1.Object)) },
			DeleteFunc: func(p any) {
				if last, missed := p.(cache.DeletedFinalStateUnknown); missed {
					p = last.Obj
				}
				c.Budget.Release(cache.MetaObjectToName(p.(metav1.Object)))
				enqueue(p.(metav1.Object))
			},
		},
	})
}

// cached visits the pending pods that are cached as a T.
func cached[T any](pending cache.Store) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, object := range pending.List() {
			if p, ok := object.(T); ok && !yield(p) {
				return
			}
		}
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
