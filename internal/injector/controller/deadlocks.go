package controller

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

const (
	// Most waits end by themselves, so a pod is left this long before its namespace is searched.
	deadlockPeriod = 3 * time.Second
	// A pod that does not wait can make or break a loop, and no watch of ours tells of it.
	deadlockResync = time.Minute
	// A search lists a namespace's pods, so the next one waits this many times as long as it took.
	deadlockRest = 9
)

// deadlocks holds the loops that the last search of each namespace found.
type deadlocks struct {
	mu    sync.Mutex
	found map[string]map[string]string // descriptions, by namespace and pod key
}

func (d *deadlocks) of(p *podstate.Pod) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.found[p.Namespace][p.Key()]
}

// replace returns the keys of the pods that were, or now are, in a loop.
func (d *deadlocks) replace(namespace string, found map[string]string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(d.found[namespace])), maps.Keys(found))
	if d.found[namespace] = found; len(found) == 0 {
		delete(d.found, namespace)
	}
	return keys
}

// unmetIn is what a namespace's pods have been waiting for.
type unmetIn struct {
	requirements map[string]bool // in their canonical spelling
	state        map[string]bool // the pods and their reasons: when it changes, the search is repeated
}

// searchDeadlocks looks for loops, one namespace at a time, until ctx ends.
func (c *controller) searchDeadlocks(ctx context.Context) {
	type search struct {
		state map[string]bool
		at    time.Time
	}
	last := map[string]search{}
	for pause(ctx, deadlockPeriod) {
		all := c.unmetByNamespace(time.Now())
		for namespace := range last {
			if _, waits := all[namespace]; !waits {
				delete(last, namespace)
				c.deadlocks.replace(namespace, nil)
			}
		}
		for namespace, unmet := range all {
			if before := last[namespace]; maps.Equal(before.state, unmet.state) && time.Since(before.at) < deadlockResync {
				continue
			}
			began := time.Now()
			last[namespace] = search{unmet.state, began}
			for _, key := range c.deadlocks.replace(namespace, c.searchNamespace(ctx, namespace, unmet)) {
				c.queue.Add(namespace, informative, key)
			}
			pause(ctx, deadlockRest*time.Since(began))
		}
	}
}

func (c *controller) unmetByNamespace(now time.Time) map[string]unmetIn {
	all := map[string]unmetIn{}
	for p := range cached[*podstate.Pod](c.pending) {
		if p.Condition.Status != corev1.ConditionFalse || now.Sub(p.CreationTimestamp.Time) < deadlockPeriod {
			continue
		}
		for _, item := range verdict.Blockers(p.Verdict().Items) {
			if _, seen := all[p.Namespace]; !seen {
				all[p.Namespace] = unmetIn{map[string]bool{}, map[string]bool{}}
			}
			all[p.Namespace].requirements[item.Requirement] = true
			all[p.Namespace].state[p.Name+" "+item.Requirement+" "+item.Reason] = true
		}
	}
	return all
}

// searchNamespace keeps to that namespace unless every pod may ask about others: a loop names their pods.
func (c *controller) searchNamespace(ctx context.Context, namespace string, unmet unmetIn) map[string]string {
	seed := deadlock.Node{Kind: "Pod", Namespace: namespace, Requires: make([]requires.Requirement, 0, len(unmet.requirements))}
	for text := range unmet.requirements {
		parsed, _ := requires.Parse(text)
		seed.Requires = append(seed.Requires, parsed...)
	}
	cycles, err := deadlock.Live(ctx, c.cluster, []deadlock.Node{seed}, func(other string) bool { return other == namespace || c.Policy.AllowCrossNamespace })
	if err != nil && ctx.Err() == nil {
		c.Log.Error(err, "A deadlock may have been missed", "namespace", namespace)
	}
	found := map[string]string{}
	for _, cycle := range cycles {
		for _, key := range cycle.Pods {
			if strings.HasPrefix(key, namespace+"/") {
				found[key] = cycle.String()
			}
		}
	}
	return found
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
