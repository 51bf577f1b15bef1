package gates

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/requires"
)

// AllPods is the Pods of a Need that no pod may be missing from.
const AllPods = -1

// Need is an object without which a requirement cannot hold. With neither Name nor Selector it is the waiting pod.
type Need struct {
	Kind, Namespace string
	Name, Selector  string
	// Pods is how many of the matching pods, or of the object's own, must have started. Zero asks only that it exists.
	Pods int
	// SameNode counts only the pods on the waiting pod's node.
	SameNode bool
	// UnlessOwn waives the need for a pod that is itself among those pods.
	UnlessOwn bool
}

// Needs returns what a requirement of a waiter in this namespace rests on, as far as the cluster shows by now.
// It applies no tenancy rule.
func Needs(ctx context.Context, r requires.Requirement, namespace string, cluster Cluster) []Need {
	c := &check{Query: Bind(r, Waiter{Namespace: namespace}, Policy{}), cluster: cluster}
	if r.InPod() {
		return c.hostNeeds(ctx)
	}
	if r.IsSet() {
		return c.setNeeds(ctx)
	}
	row := kinds[r.Kind]
	if row.needs == nil || c.findTarget(ctx, row) != nil {
		return nil
	}
	return row.needs(c, ctx)
}

func (r ref) need(pods int) Need {
	return Need{Kind: r.resource.Kind, Namespace: r.namespace, Name: r.name, Pods: pods}
}

func (c *check) needsTarget(context.Context) []Need { return []Need{c.target.need(0)} }

// needsPods serves every kind whose target is, or runs, pods.
func (c *check) needsPods(context.Context) []Need {
	need := c.target.need(AllPods)
	need.Selector, need.SameNode = c.r.Selector, c.r.SameNode
	if c.r.Min > 0 || c.r.SameNode || c.target.resource == pods && !c.r.All {
		need.Pods = max(c.r.Min, 1)
	}
	return []Need{need}
}

// objectNeeds knows only the conditions that Kubernetes sets once pods have started.
func (c *check) objectNeeds(ctx context.Context) []Need {
	if !c.r.Test.IsSet() && (c.target.resource == pods || slices.Contains(workloadKinds, c.target.resource)) {
		return c.needsPods(ctx)
	}
	afterStart := map[Resource]string{pods: "Ready", deployments: "Available", jobs: "Complete"}[c.target.resource]
	if afterStart != "" && strings.EqualFold(c.r.Test.Condition, afterStart) && c.r.Test.ConditionStatus == string(corev1.ConditionTrue) {
		return []Need{c.target.need(1)}
	}
	return []Need{c.target.need(0)}
}

// setNeeds are the workloads that a set has by now. It leaves out a waiter's own, as the check does.
func (c *check) setNeeds(ctx context.Context) (needs []Need) {
	add := func(o objectName) {
		needs = append(needs, Need{Kind: o.kind, Namespace: cmp.Or(o.namespace, c.namespace), Name: o.name, Pods: AllPods, UnlessOwn: true})
	}
	if c.r.Kind == requires.Helm && c.namespace == c.home {
		c.target = secrets.ref(c.namespace, "")
		_, objects, _ := c.newestRevision(ctx)
		for _, o := range objects {
			if o.skip == "" && slices.ContainsFunc(workloadKinds, o.is) {
				add(o.objectName)
			}
		}
	}
	for _, resource := range workloadKinds {
		if c.r.Kind == requires.Namespace || c.r.Kind == ownKinds[resource.GroupResource()].Kind && c.r.Min == 0 {
			all := resource.ref(c.namespace, "").matching(c.r.Selector)
			all.MetadataOnly = true
			_ = list(ctx, c, all, func(m *match) {
				if owner := metav1.GetControllerOfNoCopy(m); c.r.Kind != requires.Namespace || owner == nil || owner.Kind != "CronJob" {
					add(objectName{resource.Kind, m.Namespace, m.Name})
				}
			})
		}
	}
	return needs
}

func (c *check) serviceNeeds(ctx context.Context) []Need {
	needs, _ := c.behind(ctx, c.target, max(c.r.Min, 1))
	return needs
}

// behind returns a Service and the pods that it selects. The Service is nil if it cannot be read.
func (c *check) behind(ctx context.Context, r ref, count int) ([]Need, *corev1.Service) {
	var service corev1.Service
	if found, _ := c.get(ctx, r, &service); !found {
		return nil, nil
	}
	needs := []Need{r.need(0)}
	if len(service.Spec.Selector) > 0 && service.Spec.Type != corev1.ServiceTypeExternalName {
		needs = append(needs, Need{Kind: pods.Kind, Namespace: r.namespace, Selector: labels.FormatLabels(service.Spec.Selector), Pods: count})
	}
	return needs, &service
}

func (c *check) serverNeeds(ctx context.Context, s *admissionv1.ServiceReference) (needs []Need) {
	if s != nil {
		needs, _ = c.behind(ctx, services.ref(s.Namespace, s.Name), 1)
	}
	return needs
}

func (c *check) webhookNeeds(ctx context.Context) (needs []Need) {
	matches, _ := c.matchingHooks(ctx)
	var servers []string
	for _, config := range matches {
		needs = append(needs, config.ref().need(0))
		for _, h := range config.Hooks {
			if address := serverAddress(h.ClientConfig); !slices.Contains(servers, address) {
				servers, needs = append(servers, address), append(needs, c.serverNeeds(ctx, h.ClientConfig.Service)...)
			}
		}
	}
	return needs
}

func (c *check) apiServiceNeeds(ctx context.Context) []Need {
	var api extensionAPI
	r := apiServices.ref("", c.r.Name)
	_, _ = c.get(ctx, r, &api)
	return append(c.serverNeeds(ctx, api.Spec.Service), r.need(0))
}

// crdNeeds marks the pods of a conversion webhook, which do not wait for it themselves.
func (c *check) crdNeeds(ctx context.Context) (needs []Need) {
	all, _ := c.cluster.CRDs(ctx)
	for _, name := range matchingCRDs(all, c.r.Name) {
		var crd definition
		needs = append(needs, crds.ref("", name).need(0))
		if found, _ := c.get(ctx, crds.ref("", name), &crd); found && crd.converts() {
			for _, need := range c.serverNeeds(ctx, crd.Spec.Conversion.Webhook.ClientConfig.Service) {
				need.UnlessOwn = true
				needs = append(needs, need)
			}
		}
	}
	return needs
}

// hostNeeds follows a network check to the Service, or the StatefulSet's pod, that its host names.
func (c *check) hostNeeds(ctx context.Context) []Need {
	name, _ := netcheck.Dialled(c.r)
	dials := name != ""
	if netcheck.IsLoopback(name) {
		return []Need{{Kind: pods.Kind, Namespace: c.home, Pods: 1}}
	}
	for _, n := range netcheck.InCluster(cmp.Or(name, c.r.Name), c.home) {
		needs, service := c.behind(ctx, services.ref(n.Namespace, n.Service), 1)
		switch {
		case service == nil:
		case !dials && (service.Spec.ClusterIP != corev1.ClusterIPNone || service.Spec.PublishNotReadyAddresses):
			return needs[:1] // the name does not wait for a pod to be Ready
		case n.Pod != "":
			return append(needs[:1], pods.ref(n.Namespace, n.Pod).need(1))
		default:
			return needs
		}
	}
	return nil
}
