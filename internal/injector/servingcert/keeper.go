// Package servingcert supplies the webhook's certificate and keeps caBundle
// trusting it. Every replica runs a Keeper; they agree without electing anyone.
package servingcert

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cert-manager/cert-manager/pkg/server/tls/authority"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Options says where the certificate lives and who must trust it.
type Options struct {
	Namespace, Secret string
	// SelfManaged keeps a CA in the Secret and signs with it. Otherwise the
	// Secret holds a serving certificate that someone else renews.
	SelfManaged bool
	DNSName     string
	// Configuration names the mutating webhook configuration and the
	// validating one, which need not exist.
	Configuration string
	Timing        Timing
	Log           logr.Logger
	Metrics       prometheus.Registerer
}

// Timing paces rotation.
type Timing struct {
	CALifetime, LeafLifetime time.Duration
	// Settle is how long API servers get to notice a new CA before it is used.
	Settle time.Duration
	// Overlap is how long a replaced CA stays trusted. It must exceed Settle
	// by enough for the slowest replica to have moved on.
	Overlap time.Duration
}

// DefaultTiming suits a real cluster.
var DefaultTiming = Timing{
	CALifetime:   10 * 365 * 24 * time.Hour,
	LeafLifetime: 30 * 24 * time.Hour,
	Settle:       10 * time.Second,
	Overlap:      5 * time.Minute,
}

// Keeper serves a certificate from memory and rotates it without a gap in trust.
type Keeper struct {
	options   Options
	authority *authority.DynamicAuthority // nil unless SelfManaged
	// offer returns the certificate that should be served next: the same pointer for as long as nothing changes.
	offer                func(*corev1.Secret) (*credential, error)
	secret               *watch
	mutating, validating configuration
	wake                 chan struct{}
	expiry               *prometheus.GaugeVec

	served   atomic.Pointer[credential]
	notReady atomic.Pointer[error] // nil from the first moment of readiness on

	rotation    rotation
	lastProblem string
}

// New makes no request; Run does.
func New(cfg *rest.Config, o Options) (*Keeper, error) {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	k := &Keeper{options: o, wake: make(chan struct{}, 1)}
	k.notReady.Store(new(errors.New("the Secret and the webhook configurations have not been read yet")))
	hooks := client.AdmissionregistrationV1().RESTClient()
	k.secret = newWatch(client.CoreV1().RESTClient(), "secrets", o.Namespace, o.Secret, &corev1.Secret{}, k.wakeUp)
	k.mutating.watch = newWatch(hooks, "mutatingwebhookconfigurations", "", o.Configuration, &admissionv1.MutatingWebhookConfiguration{}, k.wakeUp)
	k.validating.watch = newWatch(hooks, "validatingwebhookconfigurations", "", o.Configuration, &admissionv1.ValidatingWebhookConfiguration{}, k.wakeUp)
	k.offer = (&issued{Options: o}).offer
	if o.SelfManaged {
		k.offer = (&selfManaged{Options: o}).offer
		k.authority = &authority.DynamicAuthority{
			SecretNamespace: o.Namespace,
			SecretName:      o.Secret,
			SecretLabels:    map[string]string{"app.kubernetes.io/name": "readygate"},
			RESTConfig:      cfg,
			CommonName:      "readygate-ca",
			CADuration:      o.Timing.CALifetime,
		}
	}
	k.expiry = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "readygate_certificate_expiry_timestamp_seconds",
		Help: "When the certificate being served, and its CA, expire.",
	}, []string{"certificate"})
	return k, o.Metrics.Register(k.expiry)
}

// GetCertificate is for tls.Config. It goes on working after Run has returned.
func (k *Keeper) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	served := k.served.Load()
	if served == nil {
		return nil, errors.New("no serving certificate yet")
	}
	return served.certificate, nil
}

// Ready returns an error until caBundle first trusts the served certificate. Later
// trouble does not count: it would take every replica out of service at once.
func (k *Keeper) Ready() error {
	if err := k.notReady.Load(); err != nil {
		return *err
	}
	return nil
}

// Run maintains the certificate and caBundle until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(logr.NewContext(ctx, k.options.Log))
	if k.authority != nil {
		// The library logs every retry.
		group.Go(func() error { return k.authority.Run(logr.NewContext(ctx, k.options.Log.V(3))) })
	}
	var synced []cache.DoneChecker
	for _, w := range []*watch{k.secret, k.mutating.watch, k.validating.watch} {
		group.Go(func() error { w.informer.RunWithContext(ctx); return nil })
		synced = append(synced, w.informer.HasSyncedChecker())
	}
	cache.WaitFor(ctx, "", synced...)
	for ctx.Err() == nil {
		k.report(k.reconcile(ctx))
		select {
		case <-ctx.Done():
		case <-k.wake:
		case <-time.After(min(time.Second, k.options.Timing.Settle/4)): // rotation also depends on the clock
		}
	}
	return group.Wait()
}

func (k *Keeper) wakeUp() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *Keeper) reconcile(ctx context.Context) error {
	now := time.Now()
	// A bad or missing Secret changes nothing that already works.
	secret, _ := k.secret.current().(*corev1.Secret)
	offered, secretErr := k.offer(secret)
	if secretErr == nil {
		k.rotation.offer(offered)
	}
	if k.rotation.offered == nil {
		return secretErr
	}

	mutating, validating := k.mutating.observe(now), k.validating.observe(now)
	var trustErr error
	if len(mutating) == 0 {
		trustErr = fmt.Errorf("MutatingWebhookConfiguration %s does not exist or has no webhook", k.options.Configuration)
	} else if slices.ContainsFunc(slices.Concat(mutating, validating), func(b bundle) bool { return !b.has(k.rotation.offered.ca) }) {
		trustErr = errors.New("caBundle does not trust the certificate yet")
	}
	k.rotation.advance(now, trustErr == nil, k.options.Timing.Settle)
	k.serve(k.rotation.served)

	if trustErr == nil && k.Ready() != nil {
		// With no other CA in the bundle, no replica serves from an older one, so there is nothing to gain by waiting.
		onlyCA := !slices.ContainsFunc(mutating, func(b bundle) bool { return len(b) > 1 })
		if k.rotation.served == k.rotation.offered && (onlyCA || k.rotation.settled(now, k.options.Timing.Settle)) {
			k.notReady.Store(nil)
			k.options.Log.Info("caBundle trusts the serving certificate")
		} else {
			trustErr = errors.New("giving API servers time to notice the new CA")
		}
	}

	needed := k.rotation.neededCAs()
	return errors.Join(secretErr, trustErr,
		k.mutating.maintain(ctx, now, needed, k.options.Timing.Overlap),
		k.validating.maintain(ctx, now, needed, k.options.Timing.Overlap))
}

func (k *Keeper) serve(c *credential) {
	if k.served.Swap(c) == c {
		return
	}
	leaf := c.certificate.Leaf
	k.expiry.WithLabelValues("serving").Set(float64(leaf.NotAfter.Unix()))
	k.expiry.WithLabelValues("ca").Set(float64(c.ca.NotAfter.Unix()))
	k.options.Log.Info("Serving a new certificate", "expires", leaf.NotAfter, "caExpires", c.ca.NotAfter)
}

// report logs a problem once, however many ticks it lasts.
func (k *Keeper) report(problem error) {
	if problem == nil {
		k.lastProblem = ""
		return
	}
	if k.Ready() != nil {
		k.notReady.Store(&problem)
	}
	if text := problem.Error(); text != k.lastProblem {
		k.lastProblem = text
		k.options.Log.Info("The certificate is not settled", "reason", text)
	}
}
