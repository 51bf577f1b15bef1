package service

import (
	"bytes"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// publishLag is the most that the EndpointSlice controller is taken to lag behind a pod or a Service.
const publishLag = 15 * time.Second

// RoutesExist holds once enough endpoints have been ready for the route delay. No object says when a
// node has its rules for them.
func (e *Serving) RoutesExist(ctx context.Context) gates.Result {
	delay, err := e.delay(ctx)
	switch {
	case err != nil:
		return gates.Explain(err)
	case e.ReadyFor(ctx, delay):
		return gates.Holds()
	}
	return routePending(refOf(e.service), delay)
}

func routePending(service gates.Ref, delay time.Duration) gates.Result {
	return gates.Waits(gates.ReasonRoutePending, "%s has had the ready endpoints required for less than the route delay of %s", service, delay).
		WithHint("Each node needs a moment to route to them; this passes by itself.")
}

// delay reads kube-proxy's settings only if some endpoint is young enough for them to matter.
func (e *Serving) delay(ctx context.Context) (time.Duration, error) {
	if e.routeDelay != kubeproxy.Auto {
		return e.routeDelay, nil
	}
	if !slices.ContainsFunc(e.backends, func(b backend) bool { return gates.Age(e.reader, b.sliceWritten) < kubeproxy.MaxRouteDelay }) {
		return 0, nil
	}
	sync, err := e.reader.ProxySync(ctx)
	return sync.RouteDelay(), err
}

// ReadyFor reports whether enough endpoints have been ready for so long.
func (e *Serving) ReadyFor(ctx context.Context, d time.Duration) bool {
	return len(e.readyFor(ctx, d, e.needed)) >= e.needed
}

// readyFor returns the endpoints that have been ready for so long. It may leave out any beyond the number wanted.
func (e *Serving) readyFor(ctx context.Context, d time.Duration, wanted int) []backend {
	older := func(age func(backend) time.Duration) (found []backend) {
		for _, b := range e.backends {
			if b.serving && (d <= 0 || e.reader.Lasted(string(e.service.UID)+" "+b.Address+" "+b.Pod, age(b), d)) {
				found = append(found, b)
			}
		}
		return found
	}
	found := older(func(b backend) time.Duration { return gates.Age(e.reader, b.sliceWritten) })
	if len(found) >= wanted {
		return found
	}
	// A slice is written for every endpoint that comes or goes. The pods tell which have been there all along.
	pods := selectedBy(ctx, e.reader, e.service)
	return older(func(b backend) time.Duration { return gates.Age(e.reader, publishedBy(e.service, b, pods[b.Pod])) })
}

// selectedBy is empty for a caller who may not list the pods, who then waits for the whole delay.
func selectedBy(ctx context.Context, reader gates.Reader, service *corev1.Service) map[string]readySince {
	found := map[string]readySince{}
	if len(service.Spec.Selector) > 0 && gates.Age(reader, gates.LastWrite(service, nil)) > publishLag {
		_ = gates.List(ctx, reader, podsOf(service), func(p *cause.Pod) { found[p.Name] = readySinceOf(p) })
	}
	return found
}

// readySince is all that is kept of a selected pod. It is zero unless the pod is Ready.
type readySince struct{ turnedReady, changed time.Time }

func readySinceOf(pod *cause.Pod) readySince {
	if !pod.IsReady() {
		return readySince{}
	}
	// A new label can make an endpoint of an old pod, as when a database promotes a replica.
	changed := gates.LastWrite(pod, func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource == "status" || e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:labels"`))
	})
	return readySince{pod.Status.Conditions.Find(string(corev1.PodReady)).LastTransitionTime.Time, changed}
}

// publishedBy returns a time by which the pod was a ready endpoint, or zero if that is unknown.
func publishedBy(service *corev1.Service, b backend, pod readySince) time.Time {
	// A controller that has been down publishes late, and names the change that it is catching up on.
	if !b.sliceTrigger.IsZero() && !pod.turnedReady.Before(b.sliceTrigger) {
		return time.Time{}
	}
	changed := pod.changed
	if changed.IsZero() {
		return changed
	}
	if written := gates.LastWrite(service, nil); written.After(changed) {
		changed = written
	}
	return changed.Add(publishLag)
}
