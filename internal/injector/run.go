package injector

import (
	"context"
	"errors"
	"net/http"
	_ "net/http/pprof" // adds the profiler to http.DefaultServeMux, which only --pprof-port serves

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/injector/admission"
	"ready.io/readygate/internal/injector/controller"
	"ready.io/readygate/internal/injector/migrations"
	"ready.io/readygate/internal/injector/retry"
	"ready.io/readygate/internal/injector/servingcert"
	"ready.io/readygate/internal/policy/store"
	"ready.io/readygate/internal/version"
)

// The chart's aggregated ClusterRole selects roles by this label.
const aggregationLabel = "ready.io/aggregate-to-injector"

// run serves until ctx ends and the webhook has drained.
func run(ctx context.Context, cfg *rest.Config, o options, log logr.Logger) error {
	log.Info("Starting", "version", version.Version, "gateImage", o.gate.Image, "tlsMode", o.tlsMode)
	o.policy.Grant.AggregationLabel, o.policy.Grant.Namespace, o.policy.Grant.Account = aggregationLabel, o.namespace, o.name
	registry := newRegistry()
	certificates, err := servingcert.New(cfg, servingcert.Options{
		Namespace:     o.namespace,
		Secret:        o.tlsSecret,
		SelfManaged:   o.tlsMode == tlsSelfManaged,
		DNSName:       o.name + "." + o.namespace + ".svc",
		Configuration: o.name,
		Timing:        servingcert.DefaultTiming,
		Log:           log.WithName("certificate"),
		Metrics:       registry,
	})
	if err != nil {
		return err
	}
	election, err := newElection(cfg, o.namespace, o.name, log.WithName("election"), registry)
	if err != nil {
		return err
	}
	live, err := cluster.New(cfg, nil)
	if err != nil {
		return err
	}
	memory := budget.ForMemory(tuneCollector())
	jobs, err := migrations.New(cfg, memory, o.excludedNamespaces)
	if err != nil {
		return err
	}
	policies, err := store.New(cfg, live)
	if err != nil {
		return err
	}
	waker, err := retry.New(cfg, retry.Options{Namespace: o.namespace, Policy: o.policy, Budget: memory, Log: log.WithName("retry")})
	if err != nil {
		return err
	}
	hooks := newWebhookServer(o.bindAddress, o.webhookPort, certificates.GetCertificate)
	admission.Register(hooks, admission.Options{Mutate: o.gate, ExcludedNamespaces: o.excludedNamespaces, Cluster: live, Budget: memory, Policy: o.policy, Policies: policies, Registerer: registry})
	controllerOptions := controller.Options{
		Policy:             o.policy,
		DefaultTimeout:     o.gate.DefaultTimeout,
		ExcludedNamespaces: o.excludedNamespaces,
		Budget:             memory,
		JobRuns:            jobs.Runs,
		Log:                log.WithName("controller"),
		Metrics:            controller.NewMetrics(registry),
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
		return serveHTTP(serving, o.bindAddress, o.httpPort, statusHandler(ready, registry))
	})
	if o.pprofPort != 0 {
		group.Go(func() error { return serveHTTP(serving, "127.0.0.1", o.pprofPort, http.DefaultServeMux) })
	}
	group.Go(func() error { return certificates.Run(ctx) })
	go policies.Run(serving)
	go jobs.Run(serving)
	go waker.Run(ctx)
	election.run(ctx, func(term context.Context) error { return controller.Run(term, cfg, controllerOptions) })
	return group.Wait()
}
