package apply

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/engine"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/api"
)

// conditions keeps current those that some object waits for. An answer is never latched: a hook may stop working.
type conditions struct {
	engine   *engine.Engine
	options  Options
	followed map[conditionKey]*followed
	changed  chan struct{}
}

type conditionKey struct{ text, namespace string }

type followed struct {
	*order.Condition
	subscription *engine.Subscription
	queries      []string // the one whose blocker says most comes first
	stale        atomic.Bool
	result       gates.Result
	asked        bool // since the last sweep
}

func newConditions(e *engine.Engine, o Options) *conditions {
	return &conditions{engine: e, options: o, followed: map[conditionKey]*followed{}, changed: make(chan struct{}, 1)}
}

// check is Ready only on evidence from after the first call.
func (all *conditions) check(c *order.Condition) gates.Result {
	key := conditionKey{c.Text, c.Namespace}
	f := all.followed[key]
	if f == nil {
		f = all.subscribe(c)
		all.followed[key] = f
	}
	if f.stale.Swap(false) {
		f.result = f.sync()
	}
	f.asked = true
	return f.result
}

// sweep drops the conditions that nobody has asked about since the last sweep.
// It reports whether any other has yet to answer, or will come to hold by what the manifest shows.
func (all *conditions) sweep() (expected bool) {
	for key, f := range all.followed {
		if !f.asked {
			f.subscription.Close()
			delete(all.followed, key)
			continue
		}
		f.asked = false
		expected = expected || f.result.State == gates.Waiting && (!f.OpenEnded || f.result.Reason == reasons.NotChecked)
	}
	return expected
}

func (all *conditions) subscribe(c *order.Condition) *followed {
	f, queries := &followed{Condition: c}, engine.Queries{}
	add := func(name string, q query.Query) { f.queries, queries[name] = append(f.queries, name), q }
	addCheck := func(name string, check func(context.Context, gates.Reader) (gates.Result, error)) {
		add(name, query.Plain(name, func(ctx context.Context, reader gates.Reader) gates.Result {
			return gates.OrExplain(check(ctx, reader))
		}))
	}
	for _, r := range c.Requirements {
		r.OnFailure = cmp.Or(r.OnFailure, all.options.OnFailure, "fail")
		add(r.String(), query.Bind(r, query.Waiter{Namespace: cmp.Or(c.Namespace, all.options.Namespace)}, query.Policy{RouteDelay: all.options.RouteDelay}))
	}
	if !c.Served.Empty() {
		addCheck("served "+c.Served.String(), func(ctx context.Context, r gates.Reader) (gates.Result, error) { return isServed(ctx, r, c.Served) })
	}
	if c.Drained.Name != "" {
		addCheck("drained "+c.Drained.String(), func(ctx context.Context, r gates.Reader) (gates.Result, error) { return isDrained(ctx, r, c.Drained) })
	}
	if c.Loaded.Name != "" {
		addCheck("loaded "+c.Loaded.String(), func(ctx context.Context, r gates.Reader) (gates.Result, error) { return isLoaded(ctx, r, c.Loaded) })
	}
	f.subscription = all.engine.Subscribe(engine.Demand{Queries: queries, Notify: func() {
		f.stale.Store(true)
		select {
		case all.changed <- struct{}{}:
		default:
		}
	}})
	return f
}

func (f *followed) sync() gates.Result {
	status := f.subscription.Sync()
	if status.Holds {
		return gates.Holds()
	}
	result := gates.Waits(reasons.NotChecked, "no answer yet")
	if status.Complete {
		for _, name := range f.queries {
			result = graver(result, status.Results[name])
		}
	}
	result.Message = "waits until " + f.Text + ": " + result.Message
	return result
}

// graver prefers a failure to a blocker, and that to a missing answer. Of two alike it returns the first.
func graver(a, b gates.Result) gates.Result {
	gravity := func(r gates.Result) int {
		switch {
		case r.State == gates.Ready:
			return 0
		case r.Reason == reasons.NotChecked:
			return 1
		case r.State == gates.Waiting:
			return 2
		}
		return 3
	}
	if gravity(b) > gravity(a) {
		return b
	}
	return a
}

var kindNotServed = gates.Waits(reasons.KindNotServed, "discovery does not list the kind").
	WithHint("If an operator installs its CRD, see that operator. Otherwise add the CRD to the manifest, or correct the kind and apiVersion.")

func isServed(ctx context.Context, reader gates.Reader, kind schema.GroupVersionKind) (gates.Result, error) {
	_, err := gates.ResolveKind(ctx, reader, kind)
	if errors.Is(err, gates.ErrKindNotServed) {
		return kindNotServed.Polled(), nil
	}
	return gates.Holds(), err
}

// isDrained matters because the API server keeps its connections to a pod that has left the Service.
func isDrained(ctx context.Context, reader gates.Reader, service gates.Ref) (gates.Result, error) {
	result := gates.Holds()
	slices := gates.EndpointSlices.Ref(service.Namespace, "").Matching(discoveryv1.LabelServiceName + "=" + service.Name)
	err := gates.List(ctx, reader, slices, func(slice *discoveryv1.EndpointSlice) {
		for _, e := range slice.Endpoints {
			if ptr.Deref(e.Conditions.Terminating, false) && ptr.Deref(e.Conditions.Serving, true) {
				result = gates.Waits(reasons.OldServerDraining, "an old pod of %s still serves", service).WithHint("This passes when the pod has stopped.")
			}
		}
	})
	return result, err
}

func isLoaded(ctx context.Context, reader gates.Reader, r gates.Ref) (gates.Result, error) {
	var object metav1.PartialObjectMetadata
	return gates.WhenPresent(ctx, reader, gates.Target{Object: r, Brief: true}, &object, func() (gates.Result, error) {
		if r.Resource == gates.CRDs && object.Generation == 1 {
			return gates.Holds(), nil // discovery shows when a new one is loaded, though not when a schema has changed
		}
		return api.IsLoaded(reader, r, &object), nil
	})
}
