package gates

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/netcheck"
)

const httpsPort = 443

// serverAddress is equal for webhooks that differ at most in their path and their caBundle.
func serverAddress(config admissionv1.WebhookClientConfig) string {
	if s := config.Service; s != nil {
		return fmt.Sprintf("%s/%s:%d", s.Namespace, s.Name, ptr.Deref(s.Port, httpsPort))
	}
	address, err := url.Parse(ptr.Deref(config.URL, ""))
	if err != nil {
		return ""
	}
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), strconv.Itoa(httpsPort)))
}

// serverWorks checks the server behind the named admission hooks or, with none, behind a conversion webhook.
func (c *check) serverWorks(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (Result, error) {
	missing := waiting("CABundleMissing", "caBundle is empty").
		withHint("The operator or cert-manager's cainjector has yet to fill it in; see its log.")
	// With no caBundle the API server uses public roots, which only a handshake can try.
	publicRoots := len(config.CABundle) == 0 && (config.Service == nil || !c.r.Webhook.EndpointsOnly)
	switch {
	case publicRoots:
	case len(bytes.TrimSpace(config.CABundle)) == 0: // charts ship "\n" as a placeholder
		return missing, nil
	case !x509.NewCertPool().AppendCertsFromPEM(config.CABundle):
		return waiting("CABundleInvalid", "caBundle holds no PEM certificate").
			withHint("It may be a placeholder, or be base64-encoded twice."), nil
	}
	if config.Service == nil {
		address := serverAddress(config)
		name, _, err := net.SplitHostPort(address)
		if err != nil {
			return Result{}, err
		}
		return c.hostAnswers(ctx, config, named, server{name: name, ca: config.CABundle, front: Endpoint{Address: address}})
	}
	result, err := c.serviceAnswers(ctx, config, named)
	// Far more often than a public certificate, an empty bundle is one that is still to be injected.
	if publicRoots && result.State != Ready && result.Reason != reasonRoutePending {
		missing.Message += ", and " + result.Message
		missing.Cause = result.Cause
		return missing, err
	}
	return result, err
}

// hostAnswers checks a server that has one address. The API server's word settles it: its network may not be ours.
func (c *check) hostAnswers(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook, s server) (Result, error) {
	switch t, err := c.tryServer(ctx, config, named); {
	case err != nil:
		return Result{}, err
	case t.blocker.State != "":
		return t.blocker, nil
	case t.reached:
		return ready(), nil
	}
	name, _, _ := net.SplitHostPort(s.front.Address)
	if !c.forPod || !netcheck.IsLoopback(name) {
		if result, err := c.handshakes(ctx, s); result.Reason != reasonNoRoute || !netcheck.IsLoopback(name) {
			return result, err
		}
	}
	result := ready()
	result.Notes = []Note{{Reason: "NotDialled", Message: fmt.Sprintf(
		"The webhook at %s is on the API server's own machine, so only its configuration was checked.", s.front.Address)}}
	return result, nil
}

func (c *check) serviceAnswers(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (Result, error) {
	r := services.ref(config.Service.Namespace, config.Service.Name)
	port := strconv.Itoa(int(ptr.Deref(config.Service.Port, httpsPort)))
	s := server{name: r.name + "." + r.namespace + ".svc", ca: config.CABundle}

	var service corev1.Service
	switch found, err := c.get(ctx, r, &service); {
	case err != nil:
		return Result{}, err
	case !found:
		return waiting("ServiceNotFound", "%s does not exist", r).withHint("Create it, or correct the webhook's clientConfig."), nil
	case service.DeletionTimestamp != nil:
		return terminating(r), nil
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		s.front = Endpoint{Address: net.JoinHostPort(service.Spec.ExternalName, port)}
		return c.hostAnswers(ctx, config, named, s)
	case service.Spec.ClusterIP == corev1.ClusterIPNone && !c.r.Webhook.EndpointsOnly:
		return waiting("HeadlessService", "%s is headless, and by default the API server calls a webhook at its cluster IP", r).
			withHint("Give it a cluster IP.%s", orSkipHandshake("the API server has --enable-aggregator-routing")), nil
	}
	servicePort, ok := findPort(&service, port, corev1.ProtocolTCP)
	if !ok {
		return portNotFound(r, &service, port), nil
	}
	backends, err := c.backends(ctx, &service, &servicePort)
	if err != nil {
		return Result{}, err
	}
	if countServing(backends) == 0 {
		return c.withCauseBehind(ctx, noEndpoints(r, backends), &service), nil
	}
	if result, err := c.endpointsStayUp(ctx, &service, backends, 1); result.State != Ready {
		return result, err
	}
	if call := longestIgnoredCall(named); c.r.Webhook.RefuseIfMissed && !c.readyFor(ctx, &service, backends, 1, call) {
		return waiting(reasonRoutePending, "%s has had a ready endpoint for less than the hook's time-out of %s, so a call to its last one may just have been given up", r, call).
			withHint("This passes by itself."), nil
	}
	route := ready()
	if !c.r.Webhook.HandshakeOnly {
		route = c.routesExist(ctx, &service, backends, 1) // before the handshakes, so that the delay runs while they fail
	}
	if c.r.Webhook.EndpointsOnly {
		return AllOf(ready(service.UID), route), nil
	}
	s.front = Endpoint{Address: net.JoinHostPort(service.Spec.ClusterIP, port), Namespace: r.namespace, Service: r.name}
	for _, b := range backends {
		if b.routed {
			s.endpoints = append(s.endpoints, b.Endpoint)
		}
	}
	result, err := c.endpointsAnswer(ctx, config, named, s, route)
	return AllOf(ready(service.UID), result), err
}

// endpointsAnswer wants a handshake with each endpoint, and a way to them: one that a dry run has taken, or else
// one that has had time to come about.
func (c *check) endpointsAnswer(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook, s server, route Result) (Result, error) {
	trying, cancel := context.WithCancel(ctx)
	defer cancel()
	var t trial
	tried := make(chan error)
	go func() {
		var err error
		t, err = c.tryServer(trying, config, named)
		tried <- err
	}()
	if result, err := c.handshakes(ctx, s); result.State != Ready {
		cancel()
		<-tried
		return result, err
	}
	switch err := <-tried; {
	case err != nil:
		return Result{}, err
	case t.blocker.State != "":
		return t.blocker, nil
	case t.reached:
		return ready(), nil
	}
	return route, nil
}
