package engine

import "context"

const (
	requestsInAll     = 128
	requestsPerTenant = 8
	dialsPerTenant    = 64
)

// tenant bounds the work in flight for one namespace. Dials have slots of their own because they can hang.
type tenant struct {
	name     string
	entries  int // guarded by Engine.mu
	requests slots
	dials    slots
}

func newTenant(name string) *tenant {
	return &tenant{name: name, requests: make(slots, requestsPerTenant), dials: make(slots, dialsPerTenant)}
}

// leastBusy picks whose turn a shared query uses, so that sharing with a greedy tenant costs nothing.
func leastBusy(tenants map[*tenant]int) (best *tenant) {
	for t := range tenants {
		if best == nil || t.entries < best.entries {
			best = t
		}
	}
	return best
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
