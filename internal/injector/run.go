package injector

import (
	"context"
	"errors"
	"net"
	"strconv"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/engine/watch"
	"ready.io/readygate/internal/injector/admission"
	"ready.io/readygate/internal/injector/controller"
	"ready.io/readygate/internal/injector/controller/capacity"
	"ready.io/readygate/internal/injector/servingcert"
	"ready.io/readygate/internal/version"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/mutate"
)

// The chart's aggregated ClusterRole selects roles by this label.
const aggregationLabel = "ready.io/aggregate-to-injector"

// run serves until ctx ends and the webhook has drained.
func run(ctx context.Context, cfg *rest.Config, o options, log logr.Logger) error {
	log.Info("Starting", "version", version.Version, "gateImage", o.gateImage, "tlsMode", o.tlsMode)
	registry := newRegistry()
	certificates, err := servingcert.New(cfg, o.certificate(log, registry))
	if err != nil {
		return err
	}
	election, err := newElection(cfg, o.namespace, o.name, log.WithName("election"), registry)
	if err != nil {
		return err
	}
	hooks := newWebhookServer(o.bindAddress, o.webhookPort, certificates.GetCertificate)
	cluster, err := cluster.New(cfg, nil)
	if err != nil {
		return err
	}
	admission.Register(hooks, o.admission(cluster, registry))
	controllerOptions := o.controller(log, registry)
	controllerOptions.Capacity = capacity.ForMemory(tuneCollector())
	if controllerOptions.DeletedJobs, err = watch.NewDeletedJobs(cfg); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(logr.NewContext(ctx, log))
	// The listeners outlive ctx, because a Service sends traffic for a while after SIGTERM.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group.Go(func() error {
		<-ctx.Done()
		defer stopServing()
		if certificates.Ready() == nil {
			log.Info("Draining", "for", o.drain.String())
			hooks.drain(o.drain)
		}
		return nil
	})
	group.Go(func() error { return hooks.Start(serving) })
	group.Go(func() error {
		ready := func() error { return errors.Join(certificates.Ready(), hooks.ready()) }
		return serveHTTP(serving, net.JoinHostPort(o.bindAddress, strconv.Itoa(o.httpPort)), statusHandler(ready, registry))
	})
	if o.pprofPort != 0 {
		group.Go(func() error {
			return serveHTTP(serving, net.JoinHostPort("127.0.0.1", strconv.Itoa(o.pprofPort)), pprofHandler())
		})
	}
	group.Go(func() error { return certificates.Run(ctx) })
	go controllerOptions.DeletedJobs.Run(ctx, func() { log.V(1).Info("Watching for deleted Jobs") })
	group.Go(func() error {
		return election.run(ctx, func(term context.Context) error { return controller.Run(term, cfg, controllerOptions) })
	})
	return group.Wait()
}

func (o *options) certificate(log logr.Logger, metrics prometheus.Registerer) servingcert.Options {
	return servingcert.Options{
		Namespace:     o.namespace,
		Secret:        o.tlsSecret,
		SelfManaged:   o.tlsMode == tlsSelfManaged,
		DNSName:       o.name + "." + o.namespace + ".svc",
		Configuration: o.name,
		Timing:        servingcert.DefaultTiming,
		Log:           log.WithName("certificate"),
		Metrics:       metrics,
	}
}

func (o *options) admission(cluster gates.Cluster, metrics prometheus.Registerer) admission.Options {
	return admission.Options{
		Mutate: mutate.Options{
			Image:          o.gateImage,
			PullPolicy:     corev1.PullPolicy(o.gatePullPolicy),
			PullSecrets:    o.gatePullSecrets,
			DefaultTimeout: o.defaultTimeout,

			ProtocolsImage:        o.protocolsImage,
			AllowAppAccess:        o.allowAppAccess,
			AllowAppAccessCommand: o.grant().Enable("allowAppAccess"),
		},
		ExcludedNamespaces: o.excludedNamespaces,
		Cluster:            cluster,
		Policy:             o.policy(),
		Registerer:         metrics,
	}
}

func (o *options) controller(log logr.Logger, metrics prometheus.Registerer) controller.Options {
	return controller.Options{
		Policy:             o.policy(),
		DefaultTimeout:     o.defaultTimeout,
		ExcludedNamespaces: o.excludedNamespaces,
		Log:                log.WithName("controller"),
		Metrics:            controller.NewMetrics(metrics),
	}
}

func (o *options) grant() gates.Grant {
	return gates.Grant{AggregationLabel: aggregationLabel, Chart: o.chart, Release: o.release, Namespace: o.namespace}
}

func (o *options) policy() gates.Policy {
	return gates.Policy{
		AllowCrossNamespace: o.allowCrossNamespace,
		AllowSecrets:        o.allowSecrets,
		RouteDelay:          o.routeDelay,
		Grant:               o.grant(),
	}
}
