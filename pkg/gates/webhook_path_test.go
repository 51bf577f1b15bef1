package gates_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

func TestWebhookWhoseHandlerIsRegisteredLate(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.patch(o.config, "webhooks: [%s, %s]", hookAtService("a", o.ca.bundle(), unusedRule), hookAtService("b", o.ca.bundle(), unusedRule))
	var requests atomic.Int32
	answer := func(http.ResponseWriter, *http.Request) { requests.Add(1) }
	// Some routers answer 404 to any other method or host.
	paths := http.NewServeMux()
	paths.HandleFunc("POST "+o.name+"/a", answer)
	w.network.route(second, o.ca.serveWith(t, o.name, 0, paths))

	w.held("webhook:$NS", "WebhookCallFailed", "answers 404 at the path of hook b.$NS.example.com", "pod $NS/two")
	w.released("webhook:a.$NS.example.com")
	before := requests.Load()
	w.released("webhook:$NS probe=handshake")
	assert.Equal(t, before, requests.Load(), "probe=handshake sends no request")

	paths.HandleFunc("POST "+o.name+"/b", answer)
	w.released("webhook:$NS")
}

func TestWebhookAtAURLIsAskedAtItsPath(t *testing.T) {
	w := newWorld(t)
	ca, paths := newAuthority(t), http.NewServeMux()
	w.webhook("Mutating", hookAtURL(ca, unusedRule))
	w.network.route("hook.invalid:1", ca.serveWith(t, "hook.invalid", 0, paths))
	w.held("webhook:$NS", "WebhookCallFailed", "404")
	paths.HandleFunc("/x", func(http.ResponseWriter, *http.Request) {})
	w.released("webhook:$NS")
}

func TestConversionWebhookIsAskedAtItsPath(t *testing.T) {
	w := newWorld(t)
	o, paths := w.operator(), http.NewServeMux()
	const version = "served: true, schema: {openAPIV3Schema: {type: object}}"
	crd := w.create("apiextensions.k8s.io/v1 CustomResourceDefinition things.$NS.example.com", `spec: {
		group: $NS.example.com, scope: Namespaced, names: {plural: things, kind: Thing},
		versions: [{name: v1, storage: true, %s}, {name: v2, storage: false, %[1]s}],
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $NS, name: svc, path: /convert}, caBundle: %s}}}}`,
		version, o.ca.bundle())
	w.network.route(first, o.ca.serveWith(t, o.name, 0, paths))
	assert.Contains(t, w.settles("crd:"+crd.GetName(), "ConversionWebhookNotReady").Message, "404")

	converter := conversion.NewWebhookHandler(scheme.Scheme, conversion.NewRegistry())
	paths.HandleFunc("/convert", func(out http.ResponseWriter, r *http.Request) {
		var answer strings.Builder
		converter.ServeHTTP(teeWriter{out, &answer}, r)
		assert.Contains(t, answer.String(), `"status":"Success"`)
	})
	w.settles("crd:"+crd.GetName(), "")
}

type teeWriter struct {
	http.ResponseWriter
	copy *strings.Builder
}

func (w teeWriter) Write(p []byte) (int, error) {
	w.copy.Write(p)
	return w.ResponseWriter.Write(p)
}

type deploymentDefaulter struct{ t *testing.T }

func (d deploymentDefaulter) Default(context.Context, *appsv1.Deployment) error {
	d.t.Error("the operator's own code was run on a stub of another kind")
	return nil
}

func TestAskingAPathIsHarmless(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]func(*testing.T) http.Handler{
		"controller-runtime, for another kind": func(t *testing.T) http.Handler {
			hook := admission.WithDefaulter(scheme.Scheme, deploymentDefaulter{t})
			hook.LogConstructor = func(logr.Logger, *admission.Request) logr.Logger {
				return funcr.New(func(_, line string) { t.Error("it logged", line) }, funcr.Options{})
			}
			return hook
		},
		"controller-runtime, for any kind": func(t *testing.T) http.Handler {
			return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, r admission.Request) admission.Response {
				assert.Equal(t, new(true), r.DryRun)
				assert.NotEmpty(t, r.UID)
				return admission.Denied("no")
			})}
		},
		"it wants a client certificate": func(*testing.T) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
		},
		"it redirects": func(*testing.T) http.Handler { return http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect) },
		"it panics": func(*testing.T) http.Handler {
			return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("nil") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			o, paths := w.operator(), http.NewServeMux()
			w.network.route(first, o.ca.serveWith(t, o.name, 0, paths))
			w.held("webhook:$NS", "WebhookCallFailed")
			paths.Handle("/hook", handler(t))
			w.released("webhook:$NS")
		})
	}
}
