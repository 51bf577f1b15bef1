package watch

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/cluster"
)

// index holds a summary of every object of a cluster-wide list, from its first use on.
type index[Summary any] struct {
	cache.SharedIndexInformer
	start  func()
	failed chan struct{} // closed at its first failure
}

// newIndex calls changed with the old and the new summary of an object, or with one summary if it was added or deleted.
func newIndex[Object runtime.Object, Summary any](
	ctx context.Context, source cache.ListerWatcher, example Object, summarise func(Object) Summary, keys cache.Indexers, changed func(...Summary),
) index[Summary] {
	x := index[Summary]{SharedIndexInformer: cache.NewSharedIndexInformer(source, example, 0, keys), failed: make(chan struct{})}
	x.start = sync.OnceFunc(func() { go x.RunWithContext(ctx) })
	fail := sync.OnceFunc(func() { close(x.failed) })
	// These three fail only on an informer that has been started.
	_ = x.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		cache.DefaultWatchErrorHandler(ctx, r, err)
		fail()
	})
	_ = x.SetTransform(func(object any) (any, error) {
		if whole, ok := object.(Object); ok {
			return summarise(whole), nil
		}
		return object, nil
	})
	_, _ = x.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, isInInitialList bool) {
			if !isInInitialList {
				changed(object.(Summary))
			}
		},
		UpdateFunc: func(old, object any) { changed(old.(Summary), object.(Summary)) },
		DeleteFunc: func(object any) {
			if last, missed := object.(cache.DeletedFinalStateUnknown); missed {
				object = last.Obj
			}
			changed(object.(Summary))
		},
	})
	return x
}

// usable waits for the first list.
func (x index[Summary]) usable(ctx context.Context) bool {
	x.start()
	select {
	case <-x.HasSyncedChecker().Done():
	case <-x.failed:
	case <-ctx.Done():
	}
	return x.HasSynced()
}

// caughtUp compares the index with a live count, so that it cannot hide an object that was created before the check began.
func (x index[Summary]) caughtUp(ctx context.Context, live *cluster.Cluster, resource schema.GroupVersionResource) bool {
	count, err := live.Count(ctx, resource)
	return err == nil && count == len(x.GetStore().ListKeys())
}

func (x index[Summary]) by(key, value string) []Summary {
	found, _ := x.GetIndexer().ByIndex(key, value)
	return summaries[Summary](found)
}

func summaries[Summary any](objects []any) []Summary {
	all := make([]Summary, len(objects))
	for i, object := range objects {
		all[i] = object.(Summary)
	}
	return all
}
