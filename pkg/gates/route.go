package gates

import (
	"bytes"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// DefaultRouteDelay is twice the shortest time between two of kube-proxy's rounds, as it is usually set.
const DefaultRouteDelay = 2 * time.Second

// publishLag is the most that the EndpointSlice controller is taken to lag behind a pod or a Service.
const publishLag = 15 * time.Second

// routesExist holds once enough endpoints have been ready for the route delay. No object says when a
// node has its rules for them.
func (c *check) routesExist(ctx context.Context, service *corev1.Service, backends []backend, needed int) Result {
	if c.readyFor(ctx, service, backends, needed, c.routeDelay) {
		return ready()
	}
	return waiting(reasonRoutePending, "%s has had the ready endpoints required for less than the route delay of %s",
		services.ref(service.Namespace, service.Name), c.routeDelay).withHint("Each node needs a moment to route to them; this passes by itself.")
}

func (c *check) readyFor(ctx context.Context, service *corev1.Service, backends []backend, needed int, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	count := func(age func(backend) time.Duration) (n int) {
		for _, b := range backends {
			if b.serving && c.lasted(string(service.UID)+" "+b.Address+" "+b.Pod, age(b), d) {
				n++
			}
		}
		return n
	}
	routed := count(func(b backend) time.Duration { return c.age(b.sliceWritten) })
	if routed < needed {
		// A slice is written for every endpoint that comes or goes. The pods tell which have been there all along.
		pods := c.selectedBy(ctx, service)
		routed = count(func(b backend) time.Duration { return c.age(publishedBy(service, b, pods[b.Pod])) })
	}
	return routed >= needed
}

// selectedBy is empty for a caller who may not list the pods, who then waits for the whole delay.
func (c *check) selectedBy(ctx context.Context, service *corev1.Service) map[string]*podState {
	found := map[string]*podState{}
	if len(service.Spec.Selector) > 0 && c.age(lastWrite(service, nil)) > publishLag {
		_ = list(ctx, c, pods.ref(service.Namespace, "").matching(labels.FormatLabels(service.Spec.Selector)), func(p *podState) { found[p.Name] = p })
	}
	return found
}

// publishedBy returns a time by which the pod was a ready endpoint, or zero if that is unknown.
func publishedBy(service *corev1.Service, b backend, pod *podState) time.Time {
	if pod == nil || !pod.isReady() {
		return time.Time{}
	}
	// A controller that has been down publishes late, and names the change that it is catching up on.
	if turnedReady := pod.Status.Conditions.find(string(corev1.PodReady)).LastTransitionTime; !b.sliceTrigger.IsZero() && !turnedReady.Time.Before(b.sliceTrigger) {
		return time.Time{}
	}
	// A new label can make an endpoint of an old pod, as when a database promotes a replica.
	changed := lastWrite(pod, func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource == "status" || e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:labels"`))
	})
	if changed.IsZero() {
		return changed
	}
	if written := lastWrite(service, nil); written.After(changed) {
		changed = written
	}
	return changed.Add(publishLag)
}
