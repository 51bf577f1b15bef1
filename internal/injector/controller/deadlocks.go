package controller

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

const (
	// Most waits end by themselves, so a pod is left this long before its namespace is searched.
	deadlockPeriod = 3 * time.Second
	// A pod that is not gated can make or break a cycle, and we do not watch such pods.
	deadlockResync = time.Minute
	// A search lists a namespace's pods, so the next one waits this many times as long as it took.
	deadlockRest = 9
)

// deadlockSearch is one search of one namespace.
type deadlockSearch struct {
	blockers sets.Set[podBlocker] // when they change, the search is repeated
	began    time.Time
	cycles   map[string]string // descriptions, by the name of each pod in a cycle
}

type podBlocker struct{ pod, requirement, reason string }

func (c *controller) deadlockOf(p *podstate.Pod) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.searches[p.Namespace].cycles[p.Name]
}

// searchDeadlocks looks for cycles, one namespace at a time, until ctx ends. Only it writes c.searches, so it reads without the lock.
func (c *controller) searchDeadlocks(ctx context.Context) {
	for sleep(ctx, deadlockPeriod) {
		all := c.blockersByNamespace(time.Now())
		c.mu.Lock()
		maps.DeleteFunc(c.searches, func(namespace string, _ deadlockSearch) bool { return all[namespace] == nil })
		c.mu.Unlock()
		for namespace, blockers := range all {
			last := c.searches[namespace]
			if last.blockers.Equal(blockers) && time.Since(last.began) < deadlockResync {
				continue
			}
			search := c.searchNamespace(ctx, namespace, blockers)
			c.mu.Lock()
			c.searches[namespace] = search
			c.mu.Unlock()
			for pod := range sets.KeySet(last.cycles).Union(sets.KeySet(search.cycles)) {
				c.enqueue(cache.NewObjectName(namespace, pod), plan.Status)
			}
			sleep(ctx, deadlockRest*time.Since(search.began))
		}
	}
}

func (c *controller) blockersByNamespace(now time.Time) map[string]sets.Set[podBlocker] {
	all := map[string]sets.Set[podBlocker]{}
	for p := range cached[*podstate.Pod](c.pending) {
		if p.Condition.Status != corev1.ConditionFalse || now.Sub(p.CreationTimestamp.Time) < deadlockPeriod {
			continue
		}
		for _, item := range verdict.Blockers(p.Verdict.Items) {
			if all[p.Namespace] == nil {
				all[p.Namespace] = sets.New[podBlocker]()
			}
			all[p.Namespace].Insert(podBlocker{p.Name, item.Requirement, item.Reason})
		}
	}
	return all
}

// searchNamespace stays in the namespace unless pods may ask about others, because a cycle names the pods in it.
func (c *controller) searchNamespace(ctx context.Context, namespace string, blockers sets.Set[podBlocker]) deadlockSearch {
	search := deadlockSearch{blockers: blockers, began: time.Now(), cycles: map[string]string{}}
	seed, seen := deadlock.Node{Kind: "Pod", Namespace: namespace}, sets.New[string]()
	for b := range blockers {
		if !seen.Has(b.requirement) {
			seen.Insert(b.requirement)
			parsed, _ := requires.Parse(b.requirement)
			seed.Requires = append(seed.Requires, parsed...)
		}
	}
	var cycles []deadlock.Cycle
	var unread error
	_, err := c.Budget.Do(ctx, namespace+" deadlocks", 0, func(ctx context.Context) {
		cycles, unread = deadlock.Live(ctx, c.cluster, []deadlock.Node{seed}, func(other string) bool { return other == namespace || c.Policy.AllowCrossNamespace })
	})
	if err != nil {
		cycles = nil
	}
	err = cmp.Or(err, unread)
	if err != nil && ctx.Err() == nil {
		c.Log.Error(err, "A deadlock may have been missed", "namespace", namespace)
	}
	for _, cycle := range cycles {
		for _, key := range cycle.Pods {
			if pod, here := strings.CutPrefix(key, namespace+"/"); here {
				search.cycles[pod] = cycle.String()
			}
		}
	}
	return search
}
