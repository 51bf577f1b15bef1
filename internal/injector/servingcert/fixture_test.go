package servingcert

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/webhooks"
)

const (
	patience   = time.Minute
	poll       = 20 * time.Millisecond
	secretName = "tls"
	hostName   = "localhost"
)

var server *apiserver.Server

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	apiserver.Main(&server, m.Run)
}

// fixture is a pair of fail-closed webhooks for one namespace's ConfigMaps. Like a Service, it
// hands each connection to the next replica that is ready, and every admission is a new connection.
type fixture struct {
	*testing.T
	options Options
	url     string
	calls   atomic.Int64

	mu       sync.Mutex
	replicas []*Keeper
	turn     int
}

func newFixture(t *testing.T, selfManaged bool) *fixture {
	namespace := server.Namespace(t)
	f := &fixture{T: t, options: Options{
		Namespace: namespace, Secret: secretName, SelfManaged: selfManaged, DNSName: hostName, Configuration: namespace,
		Timing: Timing{CALifetime: time.Hour, LeafLifetime: 30 * time.Minute, Settle: 1500 * time.Millisecond, Overlap: time.Hour},
	}}
	hook := loopback.HTTPS(t, &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		f.calls.Add(1)
		return admission.Allowed("")
	})}, &tls.Config{GetCertificate: f.nextCertificate})
	hook.Config.SetKeepAlivesEnabled(false)
	f.url = strings.Replace(hook.URL, "127.0.0.1", hostName, 1)
	return f
}

func (f *fixture) nextCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(f.replicas), func(k *Keeper) bool { return k.Ready() != nil })
	if len(ready) == 0 {
		return nil, fmt.Errorf("none of %d replicas is ready", len(f.replicas))
	}
	f.turn++
	return ready[f.turn%len(ready)].GetCertificate(hello)
}

func (f *fixture) createConfigurations() {
	hook := webhooks.Hook{
		Name: "hook.example.com", To: admissionv1.WebhookClientConfig{URL: &f.url},
		Rule: webhooks.On("configmaps", admissionv1.Create), Namespace: f.options.Namespace,
	}
	require.NoError(f, server.Client.Create(f.Context(), hook.Validating(f.options.Configuration)))
	require.NoError(f, server.Client.Create(f.Context(), hook.Mutating(f.options.Configuration)))
}

func (f *fixture) startReplica() *Keeper {
	options := f.options
	options.Metrics = prometheus.NewRegistry()
	keeper, err := New(server.Config, options)
	require.NoError(f, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(f, keeper.Run(f.Context())) })
	f.Cleanup(running.Wait)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.replicas = append(f.replicas, keeper)
	return keeper
}

// start returns when two replicas admit through both webhooks.
func (f *fixture) start() {
	f.createConfigurations()
	a, b := f.startReplica(), f.startReplica()
	f.await("both replicas are ready", func() bool { return a.Ready() == nil && b.Ready() == nil })
	f.awaitAdmission()
}

func (f *fixture) await(what string, condition func() bool) {
	f.Helper()
	require.Eventually(f, condition, patience, poll, what)
}

func (f *fixture) awaitAdmission() {
	f.Helper()
	require.EventuallyWithT(f, func(c *assert.CollectT) { assert.NoError(c, f.admit()) }, patience, poll)
}

func (f *fixture) admit() error {
	before := f.calls.Load()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.options.Namespace, Name: "probe"}}
	if err := server.Client.Create(context.Background(), object, client.DryRunAll); err != nil {
		return err
	}
	if calls := f.calls.Load() - before; calls < 2 {
		return fmt.Errorf("%d of 2 webhooks were called", calls)
	}
	return nil
}

// keepAdmitting fails the test if any admission fails between now and its end.
func (f *fixture) keepAdmitting() {
	var running sync.WaitGroup
	running.Go(func() {
		pace := time.NewTicker(poll)
		defer pace.Stop()
		for assert.NoError(f, f.admit()) && f.Context().Err() == nil {
			<-pace.C
		}
	})
	f.Cleanup(running.Wait)
}

func (f *fixture) configurations() (*admissionv1.MutatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfiguration) {
	mutating, validating := &admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}
	key := client.ObjectKey{Name: f.options.Configuration}
	require.NoError(f, server.Client.Get(f.Context(), key, mutating))
	require.NoError(f, server.Client.Get(f.Context(), key, validating))
	return mutating, validating
}

func (f *fixture) bundlesAre(want ...*x509.Certificate) bool {
	mutating, validating := f.configurations()
	encoded := bundle(want).encode()
	return slices.Equal(encoded, mutating.Webhooks[0].ClientConfig.CABundle) && slices.Equal(encoded, validating.Webhooks[0].ClientConfig.CABundle)
}

func (f *fixture) allServe(test func(*credential) bool) bool {
	return !slices.ContainsFunc(f.replicas, func(k *Keeper) bool { return k.Ready() != nil || !test(k.served.Load()) })
}

func (f *fixture) served() *credential { return f.replicas[0].served.Load() }

func (f *fixture) secret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.options.Namespace, Name: secretName}}
}
