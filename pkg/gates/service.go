package gates

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *check) service(ctx context.Context) (Result, error) {
	var service corev1.Service
	return c.whenPresent(ctx, c.target, &service, func() (Result, error) {
		if service.Spec.Type == corev1.ServiceTypeExternalName {
			return waiting("ExternalName", "%s is of type ExternalName, which has no endpoints", c.target).
				withHint("Require tcp:%s.%s:PORT instead.", service.Name, service.Namespace), nil
		}
		var port *corev1.ServicePort
		if c.r.Port != "" {
			found, ok := findPort(&service, c.r.Port, "")
			if !ok {
				return portNotFound(c.target, &service, c.r.Port), nil
			}
			port = &found
		}
		backends, err := c.backends(ctx, &service, port)
		if err != nil {
			return Result{}, err
		}
		switch serving := countServing(backends); {
		case serving == 0 && c.backersAreIdle(ctx):
			return idle("has no workload that wants pods"), nil
		case serving == 0:
			return c.withCauseBehind(ctx, noEndpoints(c.target, backends), &service), nil
		case serving < c.r.Min:
			return c.withCauseBehind(ctx, waiting("TooFewEndpoints", "%s has %d of the %d ready endpoints required", c.target, serving, c.r.Min).
				withHint("Scale up its pods, or see why they are not Ready: %s", c.target.kubectl("describe")), &service), nil
		}
		if result, err := c.endpointsStayUp(ctx, &service, backends, max(c.r.Min, 1)); result.State != Ready {
			return result, err
		}
		return AllOf(ready(service.UID), c.routesExist(ctx, &service, backends, max(c.r.Min, 1))), nil
	})
}

// backersAreIdle is true for a Service of a set whose workloads all want no pods.
func (c *check) backersAreIdle(ctx context.Context) bool {
	return len(c.set.backers) > 0 && c.seesInto(c.namespace) && !slices.ContainsFunc(c.set.backers, func(name objectName) bool {
		var w struct {
			metav1.ObjectMeta `json:"metadata"`
			Spec              struct {
				Replicas int `json:"replicas"`
			} `json:"spec"`
			Status struct {
				ObservedGeneration int64 `json:"observedGeneration"`
				Nodes              int   `json:"desiredNumberScheduled"`
			} `json:"status"`
		}
		resource := workloadKinds[slices.IndexFunc(workloadKinds, func(r Resource) bool { return r.Kind == name.kind })]
		found, _ := c.get(ctx, resource.ref(name.namespace, name.name), &w)
		return !found || w.Spec.Replicas+w.Status.Nodes > 0 || w.Status.ObservedGeneration < w.Generation
	})
}
