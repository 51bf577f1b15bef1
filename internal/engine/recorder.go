package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/jobrun"
	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// recorder is the Reader of one evaluation. It has each read watched before making it, so that no change falls
// between the two, and keeps every other call for polls to repeat.
type recorder struct {
	engine *Engine
	entry  *entry

	mu        sync.Mutex
	interests []*watch.Interest
	read      []watch.Scope
	calls     []unwatchedCall
	requests  int
	firstSeen firstSeen
	lastSeen  map[string]string
	timer     *time.Timer
}

func newRecorder(n *entry, previous *recorder) *recorder {
	r := &recorder{engine: n.engine, entry: n}
	if previous != nil {
		r.firstSeen.previous = previous.firstSeen.current
		r.lastSeen = maps.Clone(previous.lastSeen)
	}
	return r
}

// check survives a panic, since one tenant's odd object must not take the webhook down for all.
func (r *recorder) check(ctx context.Context) (result gates.Result, parts []part.Part) {
	defer func() {
		if cause := recover(); cause != nil {
			logr.FromContextOrDiscard(ctx).Error(nil, "A check panicked", "cause", cause, "stack", string(debug.Stack()))
			result = gates.Waits(reasons.InternalError, "the check crashed").WithHint("This is a bug in readygate; the injector's log has the details.").Polled()
		}
	}()
	if checked := r.engine.options.Checked; checked != nil && r.entry.part.Kind != "" {
		checked(r.entry.part.Kind)
	}
	return r.entry.part.Step(ctx, r)
}

func (r *recorder) Get(ctx context.Context, o gates.Objects, into any) error {
	r.willRead(ctx, o.Resource, o.Namespace, o.Name)
	return r.engine.cluster.Get(ctx, o, into)
}

func (r *recorder) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	if o.AboutName != "" || o.History {
		return r.engine.cluster.List(ctx, o, each)
	}
	in := r.willRead(ctx, o.Resource, o.Namespace, "")
	selector, err := labels.Parse(o.Selector)
	if err != nil || selector.Empty() {
		return r.engine.cluster.List(ctx, o, each)
	}
	names := map[string]bool{}
	defer r.engine.interests.Listed(in, selector, names)
	return r.engine.cluster.List(ctx, o, func(item []byte) error {
		var object struct{ Metadata struct{ Name string } }
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		names[object.Metadata.Name] = true
		return each(item)
	})
}

// Names is not watched: it serves only a hint.
func (r *recorder) Names(ctx context.Context, o gates.Objects) []string {
	return r.engine.cluster.Names(ctx, o)
}

// LastLogLine is not watched: the log of a run that has ended does not change.
func (r *recorder) LastLogLine(ctx context.Context, log gates.ContainerLog) string {
	return r.engine.cluster.LastLogLine(ctx, log)
}

// ProxySync is not watched: it is asked again before an endpoint first counts.
func (r *recorder) ProxySync(ctx context.Context) (kubeproxy.Sync, error) {
	return r.engine.cluster.ProxySync(ctx)
}

// APIServers records nothing that they are asked: a check that one of them blocks is polled as a whole.
func (r *recorder) APIServers(ctx context.Context) gates.APIServers {
	return r.engine.cluster.APIServers(ctx)
}

func (r *recorder) CRDs(ctx context.Context, name string) ([]gates.CRDName, error) {
	if !r.engine.crds.Usable(ctx) {
		r.willRead(ctx, gates.CRDs.GroupVersionResource, "", "")
		return r.engine.cluster.CRDs(ctx, name)
	}
	r.register(&watch.Interest{Topics: []watch.Topic{watch.CRDTopic(name)}}, 1)
	return r.engine.crds.Names(ctx)
}

// mayDependOnCRD brings the next poll of discovery forward when a CRD changes. Without an index that costs a watch,
// which only a missing name is worth.
func (r *recorder) mayDependOnCRD(ctx context.Context, name string, missing bool) {
	if r.engine.crds.Usable(ctx) {
		r.register(&watch.Interest{Topics: []watch.Topic{watch.CRDTopic(name)}, Hint: true}, 0)
	} else if missing {
		r.mayDependOn(ctx, watch.Scope{Resource: gates.CRDs.GroupVersionResource})
	}
}

func (r *recorder) JobRuns(ctx context.Context, jobs gates.Objects) []jobrun.Run {
	selector, err := labels.Parse(jobs.Selector)
	if r.engine.options.JobRuns == nil || err != nil {
		return nil
	}
	in := &watch.Interest{Topics: []watch.Topic{watch.JobRunTopic(jobs.Namespace, jobs.Name)}}
	r.register(in, 0)
	r.engine.interests.Listed(in, selector, nil)
	return r.engine.options.JobRuns.Find(ctx, jobs.Namespace, jobs.Name, selector)
}

func (r *recorder) Resolve(ctx context.Context, name string) ([]gates.Resource, error) {
	found, err := recordCall(ctx, r, discovery,
		func(ctx context.Context) ([]gates.Resource, error) { return r.engine.cluster.Resolve(ctx, name) },
		func(found []gates.Resource) outcome { return outcome{passed, fmt.Sprint(found)} })
	r.mayDependOnCRD(ctx, name, err != nil)
	return found, err
}

func (r *recorder) Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error) {
	return recordCall(ctx, r, request,
		func(ctx context.Context) ([]string, error) { return r.engine.cluster.Discover(ctx, gv) },
		func(names []string) outcome {
			return outcome{unclear, strings.Join(slices.Sorted(slices.Values(names)), ",")}
		})
}

func (r *recorder) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	_, err := recordCall(ctx, r, dial,
		func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.engine.cluster.Handshake(ctx, to, serverName, ca)
		},
		func(struct{}) outcome { return outcome{effect: passed} })
	return err
}

// FirstNotFound has only the request that blocks repeated by polls: an operator may have dozens of paths.
func (r *recorder) FirstNotFound(ctx context.Context, to gates.Endpoint, serverName string, ca []byte, requests []gates.HookRequest) int {
	first := r.engine.cluster.FirstNotFound(ctx, to, serverName, ca, requests)
	if first < 0 {
		return first
	}
	notFound := outcome{effect: refused}
	repeat := func(ctx context.Context) outcome {
		if r.engine.cluster.FirstNotFound(ctx, to, serverName, ca, requests[first:first+1]) < 0 {
			return outcome{effect: passed}
		}
		return notFound
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, unwatchedCall{dial, repeat, notFound})
	return first
}

// DryRun is polled only for whether a webhook could be called: the words of a denial may differ each time.
func (r *recorder) DryRun(ctx context.Context, o gates.Objects, object []byte, fieldValidation string) ([]byte, error) {
	type answer struct {
		object []byte
		err    error
	}
	first, _ := recordCall(ctx, r, request,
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

func recordCall[T any](ctx context.Context, r *recorder, kind callKind, call func(context.Context) (T, error), judge func(T) outcome) (T, error) {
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
	r.requests += kind.requests()
	r.calls = append(r.calls, unwatchedCall{kind, func(ctx context.Context) outcome { return outcomeOf(call(ctx)) }, outcomeOf(answer, err)})
	return answer, err
}

func (r *recorder) willRead(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) *watch.Interest {
	s := watch.Scope{Resource: resource, Namespace: namespace}
	r.engine.watches.Open(ctx, s)
	in := &watch.Interest{Topics: []watch.Topic{{Scope: s, Name: name}}}
	r.register(in, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.read = append(r.read, s)
	return in
}

// mayDependOn brings the next poll forward when anything in the scopes changes.
func (r *recorder) mayDependOn(ctx context.Context, scopes ...watch.Scope) {
	for _, s := range scopes {
		r.engine.watches.Open(ctx, s)
		r.register(&watch.Interest{Topics: []watch.Topic{{Scope: s}}, Hint: true}, 0)
	}
}

func (r *recorder) register(in *watch.Interest, requests int) {
	in.Query = r.entry
	r.engine.interests.Add(in)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interests = append(r.interests, in)
	r.requests += requests
}

// watched says whether a watch will report a change in everything that was read.
func (r *recorder) watched() bool { return r.engine.watches.Covers(r.read) }

func (r *recorder) forget() {
	if r == nil {
		return
	}
	for _, in := range r.interests {
		r.engine.interests.Remove(in)
	}
	if r.timer != nil {
		r.timer.Stop()
	}
}
