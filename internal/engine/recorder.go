package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/pkg/gates"
)

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// discoveryRequests is what aggregated discovery costs: /api and /apis.
const discoveryRequests = 2

// recorder is the Cluster of one evaluation. It has each read watched before making it, so that no change falls
// between the two, and keeps every other call for polls to repeat.
type recorder struct {
	entry  *entry
	tenant *tenant

	mu        sync.Mutex
	interests []*interest
	calls     []unwatchedCall
	requests  int
	facts     facts
}

func (r *recorder) Get(ctx context.Context, o gates.Objects, into any) error {
	r.willRead(scope{o.Resource, o.Namespace}, filter{names: map[string]bool{o.Name: true}})
	return r.request(ctx, func() error { return r.entry.engine.cluster.Get(ctx, o, into) })
}

func (r *recorder) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	in := r.willRead(scope{o.Resource, o.Namespace}, filter{selector: labels.Everything()})
	if cluster.SharesList(o) {
		return r.entry.engine.cluster.List(ctx, o, each)
	}
	selector, err := labels.Parse(o.Selector)
	if err != nil || selector.Empty() {
		return r.request(ctx, func() error { return r.entry.engine.cluster.List(ctx, o, each) })
	}

	// An object that loses its label no longer matches, so those that were listed are also followed by name.
	listed := map[string]bool{}
	defer func() { r.entry.engine.watches.narrow(in, filter{names: listed, selector: selector}) }()
	return r.request(ctx, func() error {
		return r.entry.engine.cluster.List(ctx, o, func(item []byte) error {
			var object struct{ Metadata struct{ Name string } }
			if err := json.Unmarshal(item, &object); err != nil {
				return err
			}
			listed[object.Metadata.Name] = true
			return each(item)
		})
	})
}

// CRDs takes no slot, nor do Resolve and a shared List: concurrent callers share one request.
func (r *recorder) CRDs(ctx context.Context) ([]gates.CRDName, error) {
	r.willRead(scope{resource: crds}, filter{selector: labels.Everything()})
	return r.entry.engine.cluster.CRDs(ctx)
}

func (r *recorder) Resolve(ctx context.Context, name string) (gates.Resource, error) {
	resource, err := record(ctx, r, discoveryRequests,
		func(ctx context.Context) (gates.Resource, error) { return r.entry.engine.cluster.Resolve(ctx, name) },
		func(found gates.Resource) outcome { return outcome{passed, found.String()} })
	if err != nil {
		r.mayDependOn(scope{resource: crds})
	}
	return resource, err
}

// ResolveAll is recorded as Resolve is, so that a poll notices when another group begins to serve the name.
func (r *recorder) ResolveAll(ctx context.Context, name string) ([]gates.Resource, error) {
	cluster, ok := r.entry.engine.cluster.(gates.MultiResolver)
	if !ok {
		resource, err := r.Resolve(ctx, name)
		return []gates.Resource{resource}, err
	}
	all, err := record(ctx, r, discoveryRequests,
		func(ctx context.Context) ([]gates.Resource, error) { return cluster.ResolveAll(ctx, name) },
		func(found []gates.Resource) outcome { return outcome{passed, fmt.Sprint(found)} })
	if err != nil {
		r.mayDependOn(scope{resource: crds})
	}
	return all, err
}

func (r *recorder) Discover(ctx context.Context, gv schema.GroupVersion) ([]string, error) {
	return record(ctx, r, 1,
		func(ctx context.Context) (names []string, err error) {
			err = r.request(ctx, func() (err error) {
				names, err = r.entry.engine.cluster.Discover(ctx, gv)
				return err
			})
			return names, err
		},
		func(names []string) outcome {
			return outcome{unclear, strings.Join(slices.Sorted(slices.Values(names)), ",")}
		})
}

func (r *recorder) Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	rbac := rbacv1.SchemeGroupVersion
	r.mayDependOn(scope{resource: rbac.WithResource("clusterrolebindings")}, scope{resource: rbac.WithResource("clusterroles")})
	if a := spec.ResourceAttributes; a != nil && a.Namespace != "" {
		r.mayDependOn(scope{rbac.WithResource("rolebindings"), a.Namespace}, scope{rbac.WithResource("roles"), a.Namespace})
	}
	return record(ctx, r, 1,
		func(ctx context.Context) (allowed bool, err error) {
			err = r.request(ctx, func() (err error) {
				allowed, err = r.entry.engine.cluster.Review(ctx, spec)
				return err
			})
			return allowed, err
		},
		func(allowed bool) outcome {
			if allowed {
				return outcome{effect: passed}
			}
			return outcome{effect: refused}
		})
}

func (r *recorder) Handshake(ctx context.Context, to gates.Endpoint, serverName string, ca []byte) error {
	_, err := record(ctx, r, 0,
		func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.tenant.dials.hold(ctx, func() error {
				return r.entry.engine.cluster.Handshake(ctx, to, serverName, ca)
			})
		},
		func(struct{}) outcome { return outcome{effect: passed} })
	return err
}

// DryRunCreate is polled only for whether a webhook could be called: the words of a denial may differ each time.
func (r *recorder) DryRunCreate(ctx context.Context, o gates.Objects, object []byte) error {
	runner, ok := r.entry.engine.cluster.(interface {
		DryRunCreate(context.Context, gates.Objects, []byte) error
	})
	if !ok {
		return apierrors.NewMethodNotSupported(o.Resource.GroupResource(), "create")
	}
	refusal, _ := record(ctx, r, 1,
		func(ctx context.Context) (refusal, _ error) {
			return r.request(ctx, func() error { return runner.DryRunCreate(ctx, o, object) }), nil
		},
		func(refusal error) outcome {
			if refusal != nil && strings.Contains(refusal.Error(), "failed calling webhook") {
				return outcome{unclear, failure(refusal).detail}
			}
			return outcome{effect: passed}
		})
	return refusal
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

func (r *recorder) request(ctx context.Context, send func() error) error {
	return r.tenant.requests.hold(ctx, func() error { return r.entry.engine.requests.hold(ctx, send) })
}

func (r *recorder) willRead(s scope, f filter) *interest {
	r.mu.Lock()
	defer r.mu.Unlock()
	in := &interest{scope: s, filter: f, wake: r.entry.changed}
	r.entry.engine.watches.add(r.tenant.name, in)
	r.interests = append(r.interests, in)
	r.requests++
	return in
}

// mayDependOn brings the next poll forward when anything in the scopes changes.
func (r *recorder) mayDependOn(scopes ...scope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range scopes {
		if slices.ContainsFunc(r.interests, func(in *interest) bool { return in.optional && in.scope == s }) {
			continue
		}
		in := &interest{scope: s, filter: filter{selector: labels.Everything()}, wake: r.entry.hinted, optional: true}
		r.entry.engine.watches.add(r.tenant.name, in)
		r.interests = append(r.interests, in)
	}
}

// watched says whether a watch will report a change in everything that was read.
func (r *recorder) watched() bool { return r.entry.engine.watches.cover(r.interests) }

func (r *recorder) forget() {
	if r != nil {
		r.entry.engine.watches.remove(r.interests)
	}
}
