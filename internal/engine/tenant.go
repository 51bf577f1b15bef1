package engine

import (
	"context"

	"golang.org/x/time/rate"
)

const (
	requestsInAll     = 128
	requestsPerTenant = 8
	dialsPerTenant    = 64
	queriesPerTenant  = 5000

	// Requests that changes in the cluster may cause, however many of a tenant's queries they wake.
	wokenRequestsPerSecond = 100
	wokenRequestBurst      = 2000
)

// tenant bounds the work in flight for one namespace. Dials have slots of their own because they can hang.
type tenant struct {
	name     string
	entries  int // guarded by Engine.mu
	requests slots
	dials    slots
	woken    *rate.Limiter
}

func newTenant(name string) *tenant {
	return &tenant{
		name: name, requests: make(slots, requestsPerTenant), dials: make(slots, dialsPerTenant),
		woken: rate.NewLimiter(wokenRequestsPerSecond, wokenRequestBurst),
	}
}

// leastBusy picks whose turn a shared query uses, so that sharing with a greedy tenant costs nothing.
func leastBusy(tenants map[*tenant]int) (best *tenant) {
	for t := range tenants {
		if best == nil || t.load() < best.load() {
			best = t
		}
	}
	return best
}

// load ranks a tenant that would have to wait behind any that would not.
func (t *tenant) load() int {
	if len(t.requests) == cap(t.requests) || len(t.dials) == cap(t.dials) || t.woken.Tokens() < 1 {
		return queriesPerTenant + t.entries
	}
	return t.entries
}

type slots chan struct{}

func (s slots) hold(ctx context.Context, work func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
