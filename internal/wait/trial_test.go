package wait

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

// hookServer completes TLS from the start, and answers 404 until it is given a handler.
type hookServer struct {
	url, bundle string
	handler     atomic.Pointer[http.HandlerFunc]
}

func newHookServer(t *testing.T) *hookServer {
	s := &hookServer{}
	s.serve(http.NotFound)
	site := loopback.HTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load())(w, r) }), nil)
	s.url, s.bundle = site.URL, pki.Bundle(site.Certificate())
	return s
}

func (s *hookServer) serve(handler http.HandlerFunc) { s.handler.Store(&handler) }

// at returns a clientConfig's fields for a path of the server.
func (s *hookServer) at(path string) string {
	return fmt.Sprintf("url: %q, caBundle: %s", s.url+path, s.bundle)
}

// deciding answers with the refusal that decide returns, and allows the request if that is nil.
func deciding(decide func(*admissionv1.AdmissionRequest) *metav1.Status) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil || !*review.Request.DryRun {
			panic("not a dry run")
		}
		refusal := decide(review.Request)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == nil, Result: refusal}
		_ = json.NewEncoder(w).Encode(review)
	}
}

func answering(refusal *metav1.Status) http.HandlerFunc {
	return deciding(func(*admissionv1.AdmissionRequest) *metav1.Status { return refusal })
}

func broken(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

// As in real operators, nothing is valid without a spec.
const queueCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.$NS.example.com}
spec:
  group: $NS.example.com
  scope: Cluster
  names: {plural: queues, kind: Queue}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [strategy, flavors, weight]
            properties:
              strategy: {type: string, enum: [FIFO]}
              weight: {type: integer, minimum: 10}
              flavors: {type: array, minItems: 1, items: {type: object, required: [name], properties: {name: {type: string, minLength: 3}}}}
`

func (f fixture) hook(kind, clientConfig, fields string) {
	f.create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: %sWebhookConfiguration
metadata: {name: $NS}
webhooks:
- {name: tried.$NS.example.com, clientConfig: {%s}, sideEffects: None, admissionReviewVersions: [v1], %s}`, kind, clientConfig, fields))
}

func creating(group, version, resource string) string {
	return fmt.Sprintf("rules: [{operations: [CREATE], apiGroups: [%q], apiVersions: [%q], resources: [%q]}]", group, version, resource)
}

const (
	ownNamespace = ", namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}"
	ownLabel     = ", objectSelector: {matchExpressions: [{key: $NS, operator: In, values: [managed]}]}"
)

func TestAHookIsTriedAtItsPath(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, fields string
		handler      http.HandlerFunc
	}{
		"it allows":                  {"Validating", creating("", "v1", "configmaps") + ownNamespace, answering(nil)},
		"it denies":                  {"Validating", creating("apps", "*", "deployments") + ownLabel, answering(&metav1.Status{})},
		"it panics":                  {"Validating", creating("", "v1", "pods") + ownLabel, func(http.ResponseWriter, *http.Request) { panic("nil") }},
		"it recovers from a panic":   {"Mutating", creating("*", "*", "*") + ownLabel, broken},
		"the stub is invalid":        {"Mutating", creating("$NS.example.com", "v1", "queues"), answering(nil)},
		"the stub needs some fields": {"Validating", creating("$NS.example.com", "v1", "*/*"), answering(nil)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, s := newFixture(t), newHookServer(t)
			f.create(queueCRD)
			f.start("crd:queues.$NS.example.com", "").passes()
			f.hook(c.kind, s.at("/admit"), c.fields)

			f.start("webhook:$NS probe=handshake", "").passes()
			r := f.start("webhook:$NS", "")
			r.heldBy("answers 404 at the path of hook tried." + f.namespace + ".example.com [WebhookCallFailed]")
			s.serve(c.handler)
			r.passes()
		})
	}
}

func TestAHookThatCannotBeTriedIsAskedAtItsPath(t *testing.T) {
	t.Parallel()
	f, s := newFixture(t), newHookServer(t)
	f.hook("Mutating", s.at(""), creating("", "v1", "configmaps")+ownNamespace+", failurePolicy: Ignore")
	r := f.start("webhook:$NS", "")
	r.heldBy("answers 404 at the path of hook tried." + f.namespace + ".example.com")
	s.serve(answering(nil))
	r.passes()
}

func TestADryRunOfOneHookSaysNothingOfAnothersPath(t *testing.T) {
	t.Parallel()
	f, s, paths := newFixture(t), newHookServer(t), http.NewServeMux()
	paths.Handle("/tried", answering(nil))
	s.serve(paths.ServeHTTP)
	rule := creating("", "v1", "configmaps") + ownNamespace
	f.create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- {name: tried.$NS.example.com, clientConfig: {%s}, sideEffects: None, admissionReviewVersions: [v1], %s}
- {name: late.$NS.example.com, clientConfig: {%s}, sideEffects: None, admissionReviewVersions: [v1], %[2]s, failurePolicy: Ignore}`,
		s.at("/tried"), rule, s.at("/late")))
	r := f.start("webhook:$NS", "")
	r.heldBy("answers 404 at the path of hook late.")
	paths.Handle("/late", answering(nil))
	r.passes()
}

func TestAnExternalNameHookIsHeldUnderAggregatorRouting(t *testing.T) {
	t.Parallel()
	routing, err := apiserver.Start("--enable-aggregator-routing")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, routing.Stop()) })
	f := fixture{t, routing.Namespace(t), routing.Config, routing}
	f.create("{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: $NS}, spec: {type: ExternalName, externalName: localhost, ports: [{port: 443}]}}")
	f.hook("Mutating", "service: {namespace: $NS, name: hook}, caBundle: "+newHookServer(t).bundle, creating("", "v1", "configmaps"))
	f.start("webhook:$NS", "").heldBy(`unsupported service type "ExternalName" [WebhookCallFailed]`)
}

// The endpoints' ages say nothing here, as their slice is rewritten all the time, and they are no pods.
func TestTheRouteDelayEndsThoughOtherEndpointsChurn(t *testing.T) {
	t.Parallel()
	const delay = time.Second
	f := newFixture(t)
	f.create("{apiVersion: v1, kind: Service, metadata: {name: db, namespace: $NS}, spec: {ports: [{port: 80}]}}")
	began := time.Now()
	slice := f.create(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{port: 80}],
  metadata: {name: db, namespace: $NS, labels: {kubernetes.io/service-name: db}}, endpoints: [{addresses: [192.0.2.1]}]}`)
	done := make(chan struct{})
	var churn sync.WaitGroup
	churn.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(10 * tick):
			}
			patch := fmt.Sprintf(`{"endpoints": [{"addresses": ["192.0.2.1"]}, {"addresses": ["198.51.100.%d"]}]}`, 1+i%200)
			_, err := server.Clientset.DiscoveryV1().EndpointSlices(f.namespace).Patch(t.Context(), slice.GetName(), "application/merge-patch+json", []byte(patch), metav1.PatchOptions{})
			assert.NoError(t, err)
		}
	})
	defer churn.Wait()
	defer close(done)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := Until(ctx, f.cfg, []requires.Requirement{{Kind: requires.Service, Name: "db"}}, Options{Namespace: f.namespace, RouteDelay: delay})
	require.NoError(t, err)
	assert.GreaterOrEqual(t, time.Since(began), delay)
}

func TestAStubThatAnotherServerTurnsAwayProvesNothing(t *testing.T) {
	t.Parallel()
	f, earlier, named := newFixture(t), newHookServer(t), newHookServer(t)
	earlier.serve(answering(&metav1.Status{Code: 422, Reason: metav1.StatusReasonInvalid, Message: "no spec"}))
	rules := creating("", "v1", "configmaps") + ownNamespace
	f.hook("Mutating", earlier.at(""), rules+fmt.Sprintf(
		"}\n- {name: late.$NS.example.com, clientConfig: {url: 'https://127.0.0.1:1', caBundle: %s}, sideEffects: None, admissionReviewVersions: [v1], %s", named.bundle, rules))
	f.start("webhook:tried.$NS.example.com", "").passes()
	f.start("webhook:late.$NS.example.com", "").heldBy("[ConnectionRefused]")
}
