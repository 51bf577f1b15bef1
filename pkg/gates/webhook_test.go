package gates_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

// No request matches these hooks, so the API server never calls them.
const (
	unusedRule = "rules: [{operations: [CREATE], apiGroups: [unused.example.com], apiVersions: [v1], resources: [things]}]"
	hookBasics = "sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}"

	first, second = "192.0.2.1:9443", "192.0.2.2:9443"
)

func hookAtURL(ca authority, fields string) string {
	return fmt.Sprintf("{name: hook.$NS.example.com, %s, clientConfig: {url: 'https://hook.invalid:1/x', caBundle: %s}, %s}", hookBasics, ca.bundle(), fields)
}

func hookAtService(name, bundle, fields string) string {
	return fmt.Sprintf("{name: %s.$NS.example.com, %s, clientConfig: {service: {namespace: $NS, name: svc, path: /%[1]s}, caBundle: '%[3]s'}, %s}",
		name, hookBasics, bundle, fields)
}

func (w *world) webhook(kind string, hooks ...string) object {
	w.Helper()
	return w.create("admissionregistration.k8s.io/v1 "+kind+"WebhookConfiguration $NS", "webhooks: [%s]", strings.Join(hooks, ", "))
}

// operator is a working webhook: two pods behind a Service with a named target port.
type operator struct {
	ca                     authority
	name, front, good      string
	config, service, slice object
}

func (w *world) operator() operator {
	w.Helper()
	o := operator{ca: newAuthority(w), name: w.expand("svc.$NS.svc")}
	o.config = w.webhook("Validating", hookAtService("hook", o.ca.bundle(), unusedRule))
	o.service = w.create("v1 Service svc", "spec: {ports: [{name: metrics, port: 80}, {name: https, port: 443, targetPort: hook}]}")
	o.slice = w.slice("a", "IPv4", "{name: metrics, port: 8080}, {name: https, port: 9443}",
		endpoint("192.0.2.1", "one", "ready: true"), endpoint("192.0.2.2", "two", "ready: true"), endpoint("192.0.2.3", "starting", "ready: false"))
	clusterIP, _, _ := unstructured.NestedString(o.service.Object, "spec", "clusterIP")
	o.front, o.good = clusterIP+":443", o.ca.serve(w, o.name, 0)
	for _, address := range []string{first, second, o.front} {
		w.network.route(address, o.good)
	}
	return o
}

func TestWebhookArrivingPieceByPiece(t *testing.T) {
	w := newWorld(t)
	ca := newAuthority(t)
	held := func(reason string, seen ...string) {
		t.Helper()
		w.held("webhook:$NS", reason, seen...)
		w.held("webhook:hook.$NS.example.com", reason, seen...)
	}
	held("NotFound")
	config := w.webhook("Mutating")
	w.held("webhook:$NS", "NoRules")
	for _, step := range []struct{ bundle, rules, reason string }{
		{ca.bundle(), "", "NoRules"},
		{"", unusedRule, "CABundleMissing"},
		{"Cg==", unusedRule, "CABundleMissing"},
		{"bm90IFBFTQ==", unusedRule, "CABundleInvalid"},
		{ca.bundle(), unusedRule, "ServiceNotFound"},
	} {
		w.patch(config, "webhooks: [%s]", hookAtService("hook", step.bundle, step.rules))
		held(step.reason)
	}
	service := w.create("v1 Service svc", "spec: {ports: [{port: 9443}]}")
	held("PortNotFound")
	w.patch(service, "spec: {ports: [{port: 443, targetPort: 9443}]}")
	held("NoEndpoints")
	slice := w.slice("a", "IPv4", "{port: 9443}", endpoint("192.0.2.1", "one", "ready: false"))
	held("EndpointsNotReady")
	w.held("webhook:$NS probe=endpoints", "EndpointsNotReady")
	w.patch(slice, "endpoints: [%s]", endpoint("192.0.2.1", "one", "ready: true"))
	held("ConnectionRefused")
	w.released("webhook:$NS probe=endpoints")

	good := ca.serve(t, w.expand("svc.$NS.svc"), 0)
	w.network.route(first, good)
	held("ServiceUnreachable")
	clusterIP, _, _ := unstructured.NestedString(service.Object, "spec", "clusterIP")
	w.network.route(clusterIP+":443", good)
	w.released("webhook:$NS")
	w.released("webhook:hook.$NS.example.com type=mutating")
	w.held("webhook:$NS type=validating", "NotFound")
}

func TestWebhookWithOneReplicaOfTwoBroken(t *testing.T) {
	t.Parallel()
	for reason, broken := range map[string]func(*world, operator) any{
		"ConnectionRefused":      func(*world, operator) any { return nil },
		"CertificateExpired":     func(w *world, o operator) any { return o.ca.serve(w, o.name, -48*time.Hour) },
		"CertificateNotYetValid": func(w *world, o operator) any { return o.ca.serve(w, o.name, 48*time.Hour) },
		"CertificateWrongName":   func(w *world, o operator) any { return o.ca.serve(w, "other.svc", 0) },
		"CertificateUntrusted":   func(w *world, o operator) any { return newAuthority(w).serve(w, o.name, 0) },
		"HandshakeFailed": func(w *world, _ operator) any {
			return loopback.TCP(w, func(conn net.Conn) {
				_, _ = conn.Read(make([]byte, 1))
				_ = conn.(*net.TCPConn).SetLinger(0)
			})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			o := w.operator()
			w.network.route(second, broken(w, o))
			result := w.held("webhook:$NS", reason, "1 of 2 endpoints", second+", pod $NS/two")
			assert.Equal(t, result, w.check("webhook:$NS"), "an unchanged fault must read the same")
			w.network.route(second, o.good)
			w.released("webhook:$NS")
		})
	}
}

func TestWebhookThatNeverAnswers(t *testing.T) {
	w := newWorld(t)
	w.operator()
	w.network.route(first, loopback.Mute(t))
	assert.Contains(t, w.held("webhook:$NS", "HandshakeTimedOut").Hint, "probe=endpoints")
	w.released("webhook:$NS probe=endpoints")
}

func TestWebhookThatFailsOpen(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.patch(o.config, "webhooks: [%s]", hookAtService("hook", o.ca.bundle(), unusedRule+", failurePolicy: Ignore"))
	w.network.route(first, nil)
	w.network.route(second, nil)
	w.held("webhook:$NS", "ConnectionRefused", "2 of 2 endpoints", "failurePolicy is Ignore")
	w.network.route(first, o.good)
	w.network.route(second, o.good)
	w.released("webhook:$NS")
}

func TestWebhookNeedsAllMatchesAndDialsEachServerOnce(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	config := w.webhook("Mutating", hookAtService("a", o.ca.bundle(), unusedRule), hookAtService("b", "", unusedRule))
	w.held("webhook:$NS", "CABundleMissing", "hook b.$NS.example.com")
	w.released("webhook:$NS type=validating")
	w.released("webhook:a.$NS.example.com")

	w.patch(config, "webhooks: [%s, %s]", hookAtService("a", o.ca.bundle(), unusedRule), hookAtService("b", o.ca.bundle(), unusedRule))
	w.network.dials.Store(0)
	w.released("webhook:$NS")
	assert.EqualValues(t, 3+2, w.network.dials.Load(), "a handshake with each address, and one connection for the paths of each endpoint")
}

func TestWebhookReportsThatItMutatesPods(t *testing.T) {
	w := newWorld(t)
	ca := newAuthority(t)
	const podRule = "rules: [{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods]}]"
	w.webhook("Validating", hookAtURL(ca, podRule))
	config := w.webhook("Mutating", hookAtURL(ca, unusedRule))
	assert.False(t, w.held("webhook:$NS", "ConnectionRefused").MutatesPods)
	w.patch(config, "webhooks: [%s]", hookAtURL(ca, podRule))
	assert.True(t, w.held("webhook:$NS probe=endpoints", "ConnectionRefused").MutatesPods)
	w.network.route("hook.invalid:1", ca.serve(t, "hook.invalid", 0))
	assert.True(t, w.released("webhook:$NS").MutatesPods)
}

func TestWebhookBehindOtherTypesOfService(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.remove(o.service)
	headless := w.create("v1 Service svc", "spec: {clusterIP: None, ports: [{name: https, port: 443}]}")
	w.held("webhook:$NS", "HeadlessService")
	w.released("webhook:$NS probe=endpoints")

	w.remove(headless)
	w.create("v1 Service svc", "spec: {type: ExternalName, externalName: hook.invalid}")
	w.held("webhook:$NS", "ConnectionRefused", "hook.invalid:443")
	w.network.route("hook.invalid:443", o.good)
	w.released("webhook:$NS")
}

func TestWebhookThroughPortForward(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	o := w.operator()
	noRoute := fmt.Errorf("outside the cluster: %w", gates.ErrNoRoute)
	for _, address := range []string{first, second, o.front} {
		w.network.route(address, noRoute)
	}
	w.held("webhook:$NS", "NoRoute")

	w.network.route(first, o.good)
	w.network.route(second, apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "two", errors.New("no")))
	assert.True(t, w.held("webhook:$NS", "Forbidden", "create pods/portforward in namespace $NS").Transient)

	w.network.route(second, o.good)
	w.released("webhook:$NS")
}

func TestWebhookOnTheAPIServersLoopbackIsNotDialledForAPod(t *testing.T) {
	w := newWorld(t)
	config := w.webhook("Mutating")
	for _, host := range []string{"127.0.0.1", "[::1]", "localhost"} {
		w.patch(config, "webhooks: [%s]", strings.Replace(hookAtURL(newAuthority(t), unusedRule), "hook.invalid", host, 1))
		assert.Equal(t, "NotDialled", w.released("webhook:$NS").Notes[0].Reason)
	}
	assert.Zero(t, w.network.dials.Load())
}

// trusting stands for a machine whose public roots include a test's authority.
type trusting struct {
	gates.Reader
	roots authority
}

func (c trusting) Handshake(ctx context.Context, to gates.Endpoint, name string, ca []byte) error {
	if len(ca) == 0 {
		ca = pki.PEM(c.roots.Leaf)
	}
	return c.Reader.Handshake(ctx, to, name, ca)
}

func TestWebhookBehindAServiceMayUsePublicRoots(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.patch(o.config, "webhooks: [%s]", hookAtService("hook", "", unusedRule))
	w.held("webhook:$NS", "CABundleMissing", "not signed by a trusted authority")
	w.cluster = trusting{w.cluster, o.ca}
	w.released("webhook:$NS")
	w.held("webhook:$NS probe=endpoints", "CABundleMissing")
}
