package gates

import (
	"context"

	corev1 "k8s.io/api/core/v1"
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
		case serving == 0:
			return noEndpoints(c.target, backends), nil
		case serving < c.r.Min:
			return waiting("TooFewEndpoints", "%s has %d of the %d ready endpoints required", c.target, serving, c.r.Min).
				withHint("Scale up its pods, or see why they are not Ready: %s", c.target.kubectl("describe")), nil
		}
		return AllOf(ready(service.UID), c.routesExist(ctx, &service, backends, max(c.r.Min, 1))), nil
	})
}
