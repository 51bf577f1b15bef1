package set

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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
		*c = podCache{Reader: c.Reader, namespace: o.Namespace}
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

// fill leaves out the managed fields, which are half of a pod.
func (c *podCache) fill(ctx context.Context) error {
	type pod struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec,omitempty"`
		Status   json.RawMessage   `json:"status,omitempty"`
	}
	all := []cachedPod{}
	err := c.Reader.List(ctx, gates.Pods.Ref(c.namespace, "").Objects(), gates.DecodeIf(func([]byte) bool { return true }, func(p *pod) {
		p.Metadata.ManagedFields = nil
		text, _ := json.Marshal(p) // it has just been decoded
		all = append(all, cachedPod{p.Metadata.Labels, text})
	}))
	if err == nil {
		c.pods = all
	}
	return err
}
