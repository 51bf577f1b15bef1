// Package service checks that a Service has endpoints, and that each node can route to them.
package service

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// Check serves service:.
func Check(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var service corev1.Service
	return gates.WhenPresent(ctx, reader, t, &service, func() (gates.Result, error) {
		if service.Spec.Type == corev1.ServiceTypeExternalName {
			return gates.Waits("ExternalName", "%s is of type ExternalName, which has no endpoints", t.Object).
				WithHint("Require tcp:%s.%s:PORT instead.", service.Name, service.Namespace), nil
		}
		serving, blocker, err := Endpoints(ctx, reader, t, &service, Port{Wanted: t.Port})
		if err != nil || blocker.State != gates.Ready {
			return WithPods(ctx, reader, t, blocker, &service), err
		}
		result := gates.AllOf(gates.Holds(service.UID), serving.RoutesExist(ctx))
		if result.State == gates.Ready && isNodeLocal(&service) {
			result.NodeLocal, err = serving.nodeLocal(ctx, t)
		}
		return result, err
	})
}

// Port chooses one of a Service's ports by its name or number. An empty field chooses any.
type Port struct {
	Wanted   string
	Protocol corev1.Protocol
}

// Serving are the endpoints of a Service that has enough ready ones.
type Serving struct {
	reader     gates.Reader
	service    *corev1.Service
	backends   []backend
	needed     int
	routeDelay time.Duration
}

// Endpoints returns a Service's endpoints and a Ready result if the target's min= of them are ready, or else the blocker.
func Endpoints(ctx context.Context, reader gates.Reader, t gates.Target, service *corev1.Service, wanted Port) (*Serving, gates.Result, error) {
	r := refOf(service)
	var port *corev1.ServicePort
	if wanted.Wanted != "" {
		found, ok := findPort(service, wanted.Wanted, wanted.Protocol)
		if !ok {
			return nil, portNotFound(r, service, wanted.Wanted), nil
		}
		port = &found
	}
	backends, err := listBackends(ctx, reader, service, port)
	switch serving := countServing(backends); {
	case err != nil:
		return nil, gates.Result{}, err
	case serving == 0:
		return nil, noEndpoints(r, backends), nil
	case serving < t.Min:
		return nil, gates.Waits("TooFewEndpoints", "%s has %d of the %d ready endpoints required", r, serving, t.Min).
			WithHint("Scale up its pods, or see why they are not Ready: %s", r.Describe()), nil
	}
	e := &Serving{reader, service, backends, max(t.Min, 1), t.RouteDelay}
	result, err := e.stayUp(ctx, t)
	return e, result, err
}

// Routed returns the endpoints that can get traffic.
func (e *Serving) Routed() (routed []gates.Endpoint) {
	for _, b := range e.backends {
		if b.routed {
			routed = append(routed, b.Endpoint)
		}
	}
	return routed
}

// stayUp holds unless too many of the ready endpoints are pods that have just crashed.
// A restart rewrites the pod's slice, so a Service whose slices are older than any probation needs no look at its pods.
func (e *Serving) stayUp(ctx context.Context, t gates.Target) (gates.Result, error) {
	stable := 0
	recent := map[string]bool{}
	for _, b := range e.backends {
		switch {
		case !b.serving:
		case b.Pod == "" || gates.Age(e.reader, b.sliceWritten) >= cause.MaxProbation:
			stable++
		default:
			recent[b.Pod] = true
		}
	}
	if stable >= e.needed || len(e.service.Spec.Selector) == 0 {
		return gates.Holds(), nil
	}
	var crashes []cause.Finding
	err := gates.List(ctx, e.reader, podsOf(e.service), func(p *cause.Pod) {
		if !recent[p.Name] {
			return
		}
		if crash := p.RecentCrash(e.reader); crash != nil {
			crashes = append(crashes, *crash)
		}
	})
	switch {
	case apierrors.IsForbidden(err):
		return gates.Holds(), nil // for a caller who may not list the pods, the endpoints alone decide
	case err != nil:
		return gates.Result{}, err
	case len(crashes) == 0, countServing(e.backends)-len(crashes) >= e.needed:
		return gates.Holds(), nil
	}
	return cause.For(e.reader, t).RecentlyCrashed(ctx, "an endpoint of "+refOf(e.service).String(), crashes[0]), nil
}

// WithPods adds to a blocker the pods that a Service selects, and what is wrong with them. The Service may be nil.
func WithPods(ctx context.Context, reader gates.Reader, t gates.Target, result gates.Result, service *corev1.Service) gates.Result {
	if result.State != gates.Waiting || service == nil {
		return result
	}
	result = result.Needing(NeedsOf(service, max(t.Min, 1))...)
	if result.Cause != nil || result.Reason == gates.ReasonRoutePending {
		return result
	}
	search := cause.For(reader, t)
	found := search.Among(ctx, podsOf(service), nil)
	if found.Object.Name == "" { // no pod matches, so the Service is at fault
		found.Object = refOf(service)
	}
	return search.Add(ctx, result, found)
}

// Read returns nil if the Service cannot be read.
func Read(ctx context.Context, reader gates.Reader, namespace, name string) *corev1.Service {
	var service corev1.Service
	if found, _ := gates.Get(ctx, reader, gates.Services.Ref(namespace, name), &service); !found {
		return nil
	}
	return &service
}

// Needs returns what a service: requirement cannot hold without.
func Needs(ctx context.Context, reader gates.Reader, t gates.Target) []gates.Need {
	return NeedsOf(Read(ctx, reader, t.Object.Namespace, t.Object.Name), max(t.Min, 1))
}

// NeedsOf returns a Service, which may be nil, and so many of the pods that it selects.
func NeedsOf(service *corev1.Service, count int) []gates.Need {
	if service == nil {
		return nil
	}
	needs := []gates.Need{refOf(service).Need(0)}
	if HasPods(service) {
		needs = append(needs, gates.Need{Kind: gates.Pods.Kind, Namespace: service.Namespace, Selector: podsOf(service).Selector, Pods: count})
	}
	return needs
}

// HasPods reports whether a Service's endpoints are the pods that it selects.
func HasPods(service *corev1.Service) bool {
	return len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName
}

func refOf(service *corev1.Service) gates.Ref {
	return gates.Services.Ref(service.Namespace, service.Name)
}

func podsOf(service *corev1.Service) gates.Objects {
	return gates.Pods.Ref(service.Namespace, "").Matching(labels.Set(service.Spec.Selector).String())
}
