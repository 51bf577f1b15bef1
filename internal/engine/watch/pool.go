package watch

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	// MaxNamespaced is how many namespaces get a watch of their own for a resource. More share a cluster-wide one.
	MaxNamespaced = 3
	// maxWatches bounds the namespaced watches that replace a forbidden cluster-wide one. Further scopes are polled.
	maxWatches = 256
	// idleTimeout keeps an unused watch open for the next pod of the same workload.
	idleTimeout = 30 * time.Second
	// earlyReaders may read before their watch has started, and read again when it has. Later readers wait for it.
	earlyReaders = 8
)

// Pool starts a watch on first use and stops it when idle. It stores no objects.
type Pool struct {
	client     metadata.Interface
	registry   *Registry
	newContext func() (context.Context, context.CancelFunc)

	mu      sync.Mutex
	byScope map[Scope]*watcher
}

type watcher struct {
	stop    context.CancelFunc
	tried   chan struct{} // closed once it has started or failed
	readers int
	used    bool  // since the last search for idle watches
	broken  error // why it does not work now
}

// NewPool returns a pool whose watches end with ctx.
func NewPool(ctx context.Context, client metadata.Interface, registry *Registry) *Pool {
	p := &Pool{client: client, registry: registry, byScope: map[Scope]*watcher{}}
	p.newContext = func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) }
	go wait.Until(p.closeIdle, idleTimeout, ctx.Done())
	return p
}

// Open makes sure that a watch covers the scope, if any can.
func (p *Pool) Open(ctx context.Context, s Scope) {
	p.mu.Lock()
	w := p.watcherFor(s) //nolint:contextcheck // A watch outlives the evaluation that opens it.
	if w == nil {
		p.mu.Unlock()
		return
	}
	w.used = true
	w.readers++
	early := w.readers <= earlyReaders
	p.mu.Unlock()
	if !early {
		select {
		case <-w.tried:
		case <-ctx.Done():
		}
	}
}

// Covers reports whether a change in any of the scopes will be seen.
func (p *Pool) Covers(scopes []Scope) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	works := func(s Scope) bool { return p.byScope[s] != nil && p.byScope[s].broken == nil }
	for _, s := range scopes {
		if !works(s) && !works(s.allNamespaces()) {
			return false
		}
	}
	return true
}

func (p *Pool) watcherFor(s Scope) *watcher {
	clusterWide := p.byScope[s.allNamespaces()]
	switch {
	case clusterWide != nil && (s.Namespace == "" || !apierrors.IsForbidden(clusterWide.broken)):
		return clusterWide
	case p.byScope[s] != nil:
		return p.byScope[s]
	case clusterWide == nil && len(p.namespaced(s.Resource)) >= MaxNamespaced:
		return p.start(s.allNamespaces())
	case clusterWide == nil || len(p.byScope) < maxWatches:
		return p.start(s)
	}
	return nil
}

// namespaced lists the resource's watches of single namespaces.
func (p *Pool) namespaced(resource schema.GroupVersionResource) (scopes []Scope) {
	for s := range p.byScope {
		if s.Resource == resource && s.Namespace != "" {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

func (p *Pool) start(s Scope) *watcher {
	ctx, stop := p.newContext()
	w := &watcher{stop: stop, tried: make(chan struct{})}
	tried := sync.OnceFunc(func() { close(w.tried) })
	context.AfterFunc(ctx, tried)
	p.byScope[s] = w
	// After a start, queries must read what was missed. After an error, they must begin to poll.
	report := func(broken error) {
		if p.setState(s, w, broken) {
			p.registry.Wake(p.registry.within(s))
		}
		tried()
	}
	go metadataStream{
		client: p.client.Resource(s.Resource).Namespace(s.Namespace),
		onEvent: func(_ apiwatch.EventType, object *metav1.PartialObjectMetadata) {
			p.registry.changed(s.Resource, object)
		},
		onStart: func() { report(nil) },
		onError: report,
	}.run(ctx)
	return w
}

// setState returns false if the watch was broken and still is.
func (p *Pool) setState(s Scope, w *watcher, broken error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	stillBroken := broken != nil && w.broken != nil
	w.broken = broken
	if broken == nil && s.Namespace == "" && p.byScope[s] == w {
		for _, superseded := range p.namespaced(s.Resource) {
			p.close(superseded)
		}
	}
	return !stillBroken
}

func (p *Pool) close(s Scope) {
	p.byScope[s].stop()
	delete(p.byScope, s)
}

func (p *Pool) closeIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s, w := range p.byScope {
		if !w.used && len(p.registry.within(s)) == 0 {
			p.close(s)
		}
		w.used = false
	}
}
