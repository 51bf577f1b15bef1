package service

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// backend is one endpoint of a Service. With publishNotReadyAddresses it is
// routed to whether or not it is serving.
type backend struct {
	gates.Endpoint
	routed, serving, terminating bool
	node                         string
	// Its slice has not changed since sliceWritten, and last did so for a change made at sliceTrigger. Either may be zero.
	sliceWritten, sliceTrigger time.Time
}

// listBackends returns a Service's endpoints in a stable order; with a port, only
// those that have it. Each appears once, though a dual-stack Service lists it twice.
func listBackends(ctx context.Context, reader gates.Reader, service *corev1.Service, port *corev1.ServicePort) ([]backend, error) {
	byFamily := map[corev1.IPFamily][]backend{}
	const backendBytes = 512
	charged := 0
	defer func() { budget.Refund(ctx, charged) }()
	slicesOf := gates.EndpointSlices.Ref(service.Namespace, "").Matching(discoveryv1.LabelServiceName + "=" + service.Name)
	err := gates.List(ctx, reader, slicesOf, func(slice *discoveryv1.EndpointSlice) {
		owner := metav1.GetControllerOf(slice)
		leftOver := owner != nil && owner.Kind == gates.Services.Kind && owner.UID != service.UID
		if slice.DeletionTimestamp == nil && !leftOver {
			family := corev1.IPFamily(slice.AddressType)
			found := backendsIn(slice, port)
			byFamily[family] = append(byFamily[family], found...)
			charged += len(found) * backendBytes
			_ = budget.Charge(ctx, len(found)*backendBytes) // a refusal ends the list
		}
	})
	if err != nil {
		return nil, err
	}
	for _, family := range service.Spec.IPFamilies {
		// The cluster IP leads only to endpoints of the first family.
		if found := byFamily[family]; len(found) > 0 || service.Spec.ClusterIP != corev1.ClusterIPNone {
			return distinct(found), nil
		}
	}
	return nil, nil
}

func backendsIn(slice *discoveryv1.EndpointSlice, port *corev1.ServicePort) []backend {
	// The slice has the number that a named targetPort has on these pods.
	number := ""
	if port != nil {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool {
			return ptr.Deref(p.Name, "") == port.Name && p.Port != nil && ptr.Deref(p.Protocol, corev1.ProtocolTCP) == port.Protocol
		})
		if i < 0 {
			return nil
		}
		number = strconv.Itoa(int(*slice.Ports[i].Port))
	}
	written := gates.LastWrite(slice, nil)
	trigger, _ := time.Parse(time.RFC3339, slice.Annotations[corev1.EndpointsLastChangeTriggerTime])
	var found []backend
	for _, e := range slice.Endpoints {
		if len(e.Addresses) == 0 {
			continue
		}
		b := backend{Endpoint: gates.Endpoint{Address: net.JoinHostPort(e.Addresses[0], number)}, routed: ptr.Deref(e.Conditions.Ready, true)}
		b.sliceWritten, b.sliceTrigger = written, trigger
		b.node, b.terminating = ptr.Deref(e.NodeName, ""), ptr.Deref(e.Conditions.Terminating, false)
		b.serving = b.routed && ptr.Deref(e.Conditions.Serving, true) && !b.terminating
		if e.TargetRef != nil && e.TargetRef.Kind == gates.Pods.Kind {
			b.Namespace, b.Pod = slice.Namespace, e.TargetRef.Name
		}
		found = append(found, b)
	}
	return found
}

// distinct merges the copies of an endpoint that is moving between slices.
func distinct(backends []backend) []backend {
	slices.SortStableFunc(backends, func(a, b backend) int { return strings.Compare(a.Address, b.Address) })
	var merged []backend
	for _, b := range backends {
		if n := len(merged); n > 0 && merged[n-1].Address == b.Address {
			b.routed = b.routed || merged[n-1].routed
			merged[n-1].routed = b.routed
			if b.serving && !merged[n-1].serving {
				merged[n-1] = b
			}
		} else {
			merged = append(merged, b)
		}
	}
	return merged
}

func countServing(backends []backend) int {
	n := 0
	for _, b := range backends {
		if b.serving {
			n++
		}
	}
	return n
}

// findPort takes a name or a number. With no protocol, any will do.
func findPort(service *corev1.Service, wanted string, protocol corev1.Protocol) (corev1.ServicePort, bool) {
	for _, port := range service.Spec.Ports {
		if (port.Name == wanted || strconv.Itoa(int(port.Port)) == wanted) && (protocol == "" || protocol == port.Protocol) {
			return port, true
		}
	}
	return corev1.ServicePort{}, false
}

func portNotFound(r gates.Ref, service *corev1.Service, wanted string) gates.Result {
	var have []string
	for _, port := range service.Spec.Ports {
		have = append(have, strings.TrimPrefix(port.Name+":"+strconv.Itoa(int(port.Port)), ":"))
	}
	return gates.Waits("PortNotFound", "%s has no port %s, only [%s]", r, wanted, sanitize.FirstFew(have, ", ")).
		WithHint("Use the Service's own port, not its targetPort.")
}

func noEndpoints(r gates.Ref, backends []backend) gates.Result {
	if len(backends) == 0 {
		return gates.Waits("NoEndpoints", "%s has no endpoints", r).
			WithHint("No running pod matches its selector and targetPort: %s", r.Describe())
	}
	return gates.Waits("EndpointsNotReady", "%s has 0 of %d endpoints ready", r, len(backends)).
		WithHint("See why its pods are not Ready: %s", r.Describe())
}
