package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// discoveryRequests is what aggregated discovery costs: /api and /apis.
const discoveryRequests = 2

// recorder is the Cluster of one evaluation. It has each read watched before making it, so that no change falls
// between the two, and keeps every other call for polls to repeat.
type recorder struct {
	engine *Engine
	entry  *entry

	mu        sync.Mutex
	interests []*interest
	read      []scope
	calls     []unwatchedCall
	requests  int
	facts     facts
	alarm     *time.Timer
}

func newRecorder(n *entry, previous *recorder) *recorder {
	r := &recorder{engine: n.engine, entry: n}
	if previous != nil {
		r.facts.before = previous.facts.now
	}
	return r
}

// check survives a panic, since one tenant's odd object must not take the webhook down for all.
func (r *recorder) check(ctx context.Context) (result gates.Result, parts []part) {
	defer func() {
		if cause := recover(); cause != nil {
			logr.FromContextOrDiscard(ctx).Error(nil, "A check panicked", "cause", cause, "stack", string(debug.Stack()))
			result = gates.Result{
				State: gates.Waiting, Reason: "InternalError", Transient: true,
				Message: "the check crashed", Hint: "This is a bug in readygate; the injector's log has the details.",
			}
		}
	}()
	q, ok := r.entry.query.(gates.Query)
	if !ok {
		return r.entry.query.Check(ctx, r), nil
	}
	if checked := r.engine.options.Checked; checked != nil {
		checked(q.Kind())
	}
	result, further := q.Step(ctx, r)
	for _, q := range further {
		parts = append(parts, partOf(q))
	}
	return result, parts
}

func (r *recorder) Get(ctx context.Context, o gates.Objects, into any) error {
	r.willRead(ctx, topic{scope{o.Resource, o.Namespace}, o.Name})
	return r.engine.cluster.Get(ctx, o, into)
}

func (r *recorder) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	in := r.willRead(ctx, topic{scope: scope{o.Resource, o.Namespace}})
	selector, err := labels.Parse(o.Selector)
	if err != nil || selector.Empty() {
		return r.engine.cluster.List(ctx, o, each)
	}
	listed := &listing{map[string]bool{}, selector}
	defer r.engine.routes.update(func() { in.listed = listed })
	return r.engine.cluster.List(ctx, o, func(item []byte) error {
		var object struct{ Metadata struct{ Name string } }
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		listed.names[object.Metadata.Name] = true
		return each(item)
	})
}

// Names is not watched: it serves only a hint.
func (r *recorder) Names(ctx context.Context, o gates.Objects) []string {
	return r.engine.cluster.Names(ctx, o)
}

func (r *recorder) CRDs(ctx context.Context) ([]gates.CRDName, error) {
	r.willRead(ctx, topic{scope: scope{resource: cluster.CRDResource}})
	return r.engine.cluster.CRDs(ctx)
}

func (r *recorder) Resolve(ctx context.Context, name string) (gates.Resource, error) {
	return resolve(ctx, r, name, r.engine.cluster.Resolve)
}

func (r *recorder) ResolveAll(ctx context.Context, name string) ([]gates.Resource, error) {
	return resolve(ctx, r, name, r.engine.cluster.ResolveAll)
}

func resolve[T any](ctx context.Context, r *recorder, name string, lookUp func(context.Context, string) (T, error)) (T, error) {
	found, err := record(ctx, r, discoveryRequests,
		func(ctx context.Context) (T, error) { return lookUp(ctx, name) },
		func(found T) outcome { return outcome{passed, fmt.Sprint(found)} })
	r.mayDependOnCRD(ctx, name, err != nil)
	return found, err
}

func (r *recorder) Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error) {
	return record(ctx, r, 1,
		func(ctx context.Context) ([]string, error) { return r.engine.cluster.Discover(ctx, gv) },
		func(names []string) outcome {
			return outcome{unclear, strings.Join(slices.Sorted(slices.Values(names)), ",")}
		})
}

func (r *recorder) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	_, err := record(ctx, r, 0,
		func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.engine.cluster.Handshake(ctx, to, serverName, ca)
		},
		func(struct{}) outcome { return outcome{effect: passed} })
	return err
}

// DryRun is polled only for whether a webhook could be called: the words of a denial may differ each time.
func (r *recorder) DryRun(ctx context.Context, o gates.Objects, object []byte, fieldValidation string) ([]byte, error) {
	type answer struct {
		object []byte
		err    error
	}
	first, _ := record(ctx, r, 1,
		func(ctx context.Context) (answer, error) {
			admitted, err := r.engine.cluster.DryRun(ctx, o, object, fieldValidation)
			return answer{admitted, err}, nil
		},
		func(a answer) outcome {
			if refusal.Of(a.err).CallFailed {
				return outcome{unclear, failure(a.err).detail}
			}
			return outcome{effect: passed}
		})
	return first.object, first.err
}

func record[T any](ctx context.Context, r *recorder, requests int, call func(context.Context) (T, error), judge func(T) outcome) (T, error) {
	outcomeOf := func(answer T, err error) outcome {
		if err != nil {
			return failure(err)
		}
		return judge(answer)
	}
	answer, err := call(ctx)
	if errors.Is(err, gates.ErrNoRoute) {
		return answer, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests += requests
	r.calls = append(r.calls, unwatchedCall{requests, func(ctx context.Context) outcome { return outcomeOf(call(ctx)) }, outcomeOf(answer, err)})
	return answer, err
}

func (r *recorder) willRead(ctx context.Context, t topic) *interest {
	r.engine.watches.open(ctx, t.scope)
	in := &interest{topics: []topic{t}}
	r.follow(in, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.read = append(r.read, t.scope)
	return in
}

// mayDependOn brings the next poll forward when anything in the scopes changes.
func (r *recorder) mayDependOn(ctx context.Context, scopes ...scope) {
	for _, s := range scopes {
		r.engine.watches.open(ctx, s)
		r.follow(&interest{topics: []topic{{scope: s}}, hint: true}, 0)
	}
}

func (r *recorder) follow(in *interest, requests int) {
	in.entry = r.entry
	r.engine.routes.add(in)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interests, r.requests = append(r.interests, in), r.requests+requests
}

// watched says whether a watch will report a change in everything that was read.
func (r *recorder) watched() bool { return r.engine.watches.cover(r.read) }

func (r *recorder) forget() {
	if r == nil {
		return
	}
	r.engine.routes.remove(r.interests)
	if r.alarm != nil {
		r.alarm.Stop()
	}
}
