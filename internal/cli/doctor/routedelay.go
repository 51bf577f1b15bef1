package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"

	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/pkg/gates"
)

// CheckRouteDelay says which route delay pods get, and why. The injector's Deployment is named after the webhook's Service.
func (d Doctor) CheckRouteDelay(ctx context.Context, service *admissionv1.ServiceReference) Check {
	const name = "route delay"
	var injector appsv1.Deployment
	found, err := gates.Get(ctx, d.Cluster, gates.Deployments.Ref(service.Namespace, service.Name), &injector)
	if !found {
		return Check{Name: name, Status: Warning, Message: "not checked: " + notRead(err)}
	}
	sync, err := d.Cluster.ProxySync(ctx)
	if err != nil {
		return Check{Name: name, Status: Warning, Message: "not checked: " + err.Error()}
	}
	switch set := routeDelayOf(&injector); {
	case set == kubeproxy.Auto:
		return Check{Name: name, Status: OK, Message: fmt.Sprintf("%s, since %s", sync.RouteDelay(), sync)}
	case set <= sync.Period:
		return Check{name, Warning, fmt.Sprintf("%s, as the chart's routeDelay says, but %s", set, sync),
			"A pod may start before its node can reach a Service. Upgrade the chart with --set routeDelay=auto."}
	default:
		return Check{Name: name, Status: OK, Message: fmt.Sprintf("%s, as the chart's routeDelay says; %s", set, sync)}
	}
}

func notRead(err error) string {
	if err == nil {
		return "the injector has no Deployment with the name of its Service"
	}
	return err.Error()
}

func routeDelayOf(injector *appsv1.Deployment) time.Duration {
	delay := kubeproxy.RouteDelayFlag(kubeproxy.Auto)
	for _, container := range injector.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if value, isIt := strings.CutPrefix(arg, "--route-delay="); isIt {
				_ = delay.Set(value) // the injector would not be running with a bad one
			}
		}
	}
	return time.Duration(delay)
}
