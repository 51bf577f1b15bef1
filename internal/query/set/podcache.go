package set

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/pkg/gates"
)

// podListsApart is how many lists of some of a namespace's pods are made before one of them all serves the rest.
const podListsApart = 8

// podCache is the reader of one list's checks. That list is in the order of namespaces, so it keeps only the pods of one.
type podCache struct {
	gates.Reader
	namespace string
	lists     int
	pods      []cachedPod // nil until they have been listed
	charged   int
}

type cachedPod struct {
	labels labels.Set
	json   []byte
}

func (c *podCache) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	selector, err := labels.Parse(o.Selector)
	if err != nil || o != gates.Pods.Ref(o.Namespace, "").Matching(o.Selector) {
		return c.Reader.List(ctx, o, each)
	}
	if o.Namespace != c.namespace {
		c.drop(ctx)
		c.namespace = o.Namespace
	}
	c.lists++
	if c.lists <= podListsApart {
		return c.Reader.List(ctx, o, each)
	}
	if c.pods == nil {
		if err := c.fill(ctx); err != nil {
			return err
		}
	}
	for _, p := range c.pods {
		if !selector.Matches(p.labels) {
			continue
		}
		if err := each(p.json); err != nil {
			return err
		}
	}
	return nil
}

func (c *podCache) drop(ctx context.Context) {
	budget.Refund(ctx, c.charged)
	*c = podCache{Reader: c.Reader}
}

// fill leaves out the managed fields, which are half of a pod, and what no check reads of its containers.
func (c *podCache) fill(ctx context.Context) error {
	all := []cachedPod{}
	err := c.Reader.List(ctx, gates.Pods.Ref(c.namespace, "").Objects(), gates.DecodeIf(func([]byte) bool { return true }, func(p *gates.Pod) {
		p.ManagedFields = nil
		text, _ := json.Marshal(p) // it has just been decoded
		all = append(all, cachedPod{p.Labels, text})
		bytes := len(text) + budget.WeighStrings(p.Labels)
		c.charged += bytes
		_ = budget.Charge(ctx, bytes) // a refusal ends the list
	}))
	if err == nil {
		c.pods = all
	}
	return err
}
