package gates

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
)

const (
	// After this many lists of some of a namespace's pods, one of them all serves the rest.
	podListsApart = 8
	// causesSought bounds the blockers among the matches of one "*" whose cause is looked up.
	causesSought = 10
)

// memo has the reads that the matches of one "*" share. It lasts for one evaluation.
type memo struct {
	rule     *readinessRule
	podLists map[string]int // by namespace, as are pods
	pods     map[string][]*podState
	causes   int
	behind   map[ref]cause // by Service
}

// eachPod visits the pods of a namespace that a selector matches.
func (c *check) eachPod(ctx context.Context, o Objects, visit func(*podState)) error {
	m := c.memo
	if m == nil {
		return list(ctx, c, o, visit)
	}
	if m.podLists == nil {
		m.podLists, m.pods = map[string]int{}, map[string][]*podState{}
	}
	selector, err := labels.Parse(o.Selector)
	if m.podLists[o.Namespace]++; err != nil || m.podLists[o.Namespace] <= podListsApart {
		return list(ctx, c, o, visit)
	}
	all, known := m.pods[o.Namespace]
	if !known {
		if err := list(ctx, c, pods.ref(o.Namespace, "").objects(), func(p *podState) {
			p.ManagedFields, p.Annotations = nil, nil
			all = append(all, p)
		}); err != nil {
			return err
		}
		m.pods[o.Namespace] = all
	}
	for _, p := range all {
		if selector.Matches(labels.Set(p.Labels)) {
			visit(p)
		}
	}
	return nil
}

// causeBehind looks once behind a Service that many matches share, as CRDs share a conversion webhook.
func (m *memo) causeBehind(service ref, find func() cause) cause {
	if m == nil {
		return find()
	}
	if m.behind == nil {
		m.behind = map[ref]cause{}
	}
	if _, known := m.behind[service]; !known {
		m.behind[service] = find()
	}
	return m.behind[service]
}

func (m *memo) maySeekCause() bool {
	if m == nil {
		return true
	}
	m.causes++
	return m.causes <= causesSought
}
