package engine

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	// linger keeps an unused watch open for the next pod of the same workload.
	linger = 30 * time.Second
	// narrowWatches is how many namespaces get a watch of their own for a resource. More share one of the whole cluster.
	narrowWatches = 3
	// maxWatches bounds those that stand in for one that is refused. What finds no room is polled.
	maxWatches = 256
	// earlyReaders may read before their watch has begun, and read again when it has. Later ones wait for it.
	earlyReaders = 8
)

// watches starts a watch on first use and stops it when idle. It stores no objects.
type watches struct {
	client   metadata.Interface
	lifetime func() (context.Context, context.CancelFunc)
	routes   *routes

	mu      sync.Mutex
	byScope map[scope]*watcher
}

type watcher struct {
	stop    context.CancelFunc
	tried   chan struct{} // closed once it has begun or failed
	readers int
	used    bool  // since the last look for unused ones
	broken  error // why it does not work now
}

// open sees to it that a watch covers the scope, if any can.
func (ws *watches) open(ctx context.Context, s scope) {
	ws.mu.Lock()
	w := ws.watcherFor(s) //nolint:contextcheck // A watch outlives the evaluation that opens it.
	if w == nil {
		ws.mu.Unlock()
		return
	}
	w.used = true
	w.readers++
	early := w.readers <= earlyReaders
	ws.mu.Unlock()
	if !early {
		select {
		case <-w.tried:
		case <-ctx.Done():
		}
	}
}

func (ws *watches) watcherFor(s scope) *watcher {
	wide := ws.byScope[s.everywhere()]
	switch {
	case wide != nil && (s.namespace == "" || !apierrors.IsForbidden(wide.broken)):
		return wide
	case ws.byScope[s] != nil:
		return ws.byScope[s]
	case wide == nil && len(ws.narrow(s)) >= narrowWatches:
		return ws.start(s.everywhere())
	case wide == nil || len(ws.byScope) < maxWatches:
		return ws.start(s)
	}
	return nil
}

// narrow lists the watches of single namespaces for the scope's resource.
func (ws *watches) narrow(of scope) (scopes []scope) {
	for s := range ws.byScope {
		if s.resource == of.resource && s.namespace != "" {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

func (ws *watches) start(s scope) *watcher {
	ctx, stop := ws.lifetime()
	w := &watcher{tried: make(chan struct{})}
	tried := sync.OnceFunc(func() { close(w.tried) })
	w.stop = func() { stop(); tried() }
	ws.byScope[s] = w
	go metadataStream{
		client: ws.client.Resource(s.resource).Namespace(s.namespace),
		changed: func(_ watch.EventType, object *metav1.PartialObjectMetadata) {
			ws.routes.changed(topic{scope{s.resource, object.Namespace}, object.Name}, object.Labels)
		},
		// A watch that has just begun has missed whatever came before, and one that has just broken leaves its readers to poll.
		works: func(broken error) {
			if ws.setState(s, w, broken) {
				ws.routes.wake(ws.routes.within(s))
			}
			tried()
		},
	}.follow(ctx)
	return w
}

// setState reports whether this is news.
func (ws *watches) setState(s scope, w *watcher, broken error) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	news := broken == nil || w.broken == nil
	if w.broken = broken; broken == nil && s.namespace == "" && ws.byScope[s] == w {
		for _, superseded := range ws.narrow(s) {
			ws.close(superseded)
		}
	}
	return news
}

func (ws *watches) close(s scope) {
	ws.byScope[s].stop()
	delete(ws.byScope, s)
}

func (ws *watches) cover(scopes []scope) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	works := func(s scope) bool { return ws.byScope[s] != nil && ws.byScope[s].broken == nil }
	for _, s := range scopes {
		if !works(s) && !works(s.everywhere()) {
			return false
		}
	}
	return true
}

func (ws *watches) closeUnused(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(linger):
		}
		ws.mu.Lock()
		for s, w := range ws.byScope {
			if !w.used && len(ws.routes.within(s)) == 0 {
				ws.close(s)
			}
			w.used = false
		}
		ws.mu.Unlock()
	}
}
