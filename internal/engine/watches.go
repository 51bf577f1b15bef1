package engine

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

const (
	// linger keeps an unused watch open for the next pod of the same workload.
	linger = 30 * time.Second
	// A watch costs some 50 KiB. What finds no room is polled.
	watchesPerTenant = 64
	watchesInAll     = 1500
)

// scope is what one watch covers. A watch per namespace needs no more rights than the reads it follows.
type scope struct {
	resource  schema.GroupVersionResource
	namespace string
}

type filter struct {
	names    map[string]bool
	selector labels.Selector
}

func (f filter) matches(name string, set labels.Set) bool {
	return f.names[name] || f.selector != nil && f.selector.Matches(set)
}

// interest is an evaluation's wish to be woken.
type interest struct {
	scope    scope
	filter   filter // guarded by watches.mu
	wake     flag
	optional bool     // only hastens a poll, so nothing is lost if the watch fails
	watcher  *watcher // nil if there was no room for one
}

// watches starts a watch on first use and stops it when idle. It stores no objects.
type watches struct {
	client metadata.Interface
	start  func(func(context.Context)) context.CancelFunc

	mu      sync.Mutex
	byScope map[scope]*watcher
	opened  map[string]int // by tenant
}

type watcher struct {
	openedBy  string
	stop      context.CancelFunc
	interests map[*interest]struct{}
	broken    bool
	idle      *time.Timer
}

func (ws *watches) add(tenant string, in *interest) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byScope[in.scope]
	if w == nil {
		if ws.opened[tenant] >= watchesPerTenant || len(ws.byScope) >= watchesInAll {
			return
		}
		ws.opened[tenant]++
		w = &watcher{openedBy: tenant, interests: map[*interest]struct{}{}}
		ws.byScope[in.scope] = w
		w.stop = ws.start(stream{
			client:  ws.client.Resource(in.scope.resource).Namespace(in.scope.namespace),
			changed: func(name string, set labels.Set) { ws.changed(w, name, set) },
			working: func(working bool) { ws.setWorking(w, working) },
		}.follow)
	}
	if w.idle != nil {
		w.idle.Stop()
		w.idle = nil
	}
	w.interests[in], in.watcher = struct{}{}, w
}

func (ws *watches) narrow(in *interest, f filter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	in.filter = f
}

func (ws *watches) remove(interests []*interest) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, in := range interests {
		w, s := in.watcher, in.scope
		if w == nil {
			continue
		}
		delete(w.interests, in)
		if len(w.interests) == 0 {
			w.idle = time.AfterFunc(linger, func() { ws.stopIfIdle(s, w) })
		}
	}
}

func (ws *watches) stopIfIdle(s scope, w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(w.interests) == 0 && ws.byScope[s] == w {
		w.stop()
		delete(ws.byScope, s)
		if ws.opened[w.openedBy]--; ws.opened[w.openedBy] == 0 {
			delete(ws.opened, w.openedBy)
		}
	}
}

func (ws *watches) cover(interests []*interest) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, in := range interests {
		if !in.optional && (in.watcher == nil || in.watcher.broken) {
			return false
		}
	}
	return true
}

func (ws *watches) changed(w *watcher, name string, set labels.Set) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for in := range w.interests {
		if in.filter.matches(name, set) {
			in.wake.raise()
		}
	}
}

// setWorking wakes everyone: a watch that has just begun has missed whatever came before, and one that has just
// broken leaves its readers to poll.
func (ws *watches) setWorking(w *watcher, working bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if !working && w.broken {
		return
	}
	w.broken = !working
	for in := range w.interests {
		in.wake.raise()
	}
}
