package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/service"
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
func (c check) serverWorks(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (gates.Result, error) {
	result, err := c.serverAnswers(ctx, config, named)
	return c.withServer(ctx, result, config.Service), err
}

func (c check) serverAnswers(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (gates.Result, error) {
	missing := gates.Waits("CABundleMissing", "caBundle is empty").
		WithHint("The operator or cert-manager's cainjector has yet to fill it in; see its log.")
	// With no caBundle the API server uses public roots, which only a handshake can try.
	publicRoots := len(config.CABundle) == 0 && (config.Service == nil || !c.Webhook.EndpointsOnly)
	switch {
	case publicRoots:
	case len(bytes.TrimSpace(config.CABundle)) == 0: // charts ship "\n" as a placeholder
		return missing, nil
	case !x509.NewCertPool().AppendCertsFromPEM(config.CABundle):
		return gates.Waits("CABundleInvalid", "caBundle holds no PEM certificate").
			WithHint("It may be a placeholder, or be base64-encoded twice."), nil
	}
	if config.Service == nil {
		address := serverAddress(config)
		name, _, err := net.SplitHostPort(address)
		if err != nil {
			return gates.Result{}, err
		}
		return c.hostAnswers(ctx, config, named, server{name: name, ca: config.CABundle, front: gates.Endpoint{Address: address}})
	}
	result, err := c.serviceAnswers(ctx, config, named)
	// Far more often than a public certificate, an empty bundle is one that is still to be injected.
	if publicRoots && result.State != gates.Ready && result.Reason != gates.ReasonRoutePending {
		missing.Message += ", and " + result.Message
		missing.Cause = result.Cause
		return missing, err
	}
	return result, err
}

// hostAnswers checks a server that has one address. The API server's word settles whether it can be reached: its network may not be ours.
func (c check) hostAnswers(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook, s server) (gates.Result, error) {
	switch result, _, err := c.tryEverywhere(ctx, config, named); {
	case err == nil && result.State == gates.Ready && (len(named) != 1 || !named[0].isObservable()):
		return c.pathsExist(ctx, config, named, s) // the dry run may have taken another hook's path
	case err != nil || result.State != "":
		return result, err
	}
	name, _, _ := net.SplitHostPort(s.front.Address)
	switch result, err := c.handshakes(ctx, s); {
	case result.State == gates.Ready:
		return c.pathsExist(ctx, config, named, s)
	case result.Reason != reasonNoRoute || !netcheck.IsLoopback(name):
		return result, err
	}
	result := gates.Holds()
	result.Notes = []gates.Note{{Reason: "NotDialled", Message: fmt.Sprintf(
		"The webhook at %s is on the API server's own machine, so only its configuration was checked.", s.front.Address)}}
	return result, nil
}

func (c check) serviceAnswers(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (gates.Result, error) {
	r := gates.Services.Ref(config.Service.Namespace, config.Service.Name)
	port := strconv.Itoa(int(ptr.Deref(config.Service.Port, httpsPort)))
	s := server{name: r.Name + "." + r.Namespace + ".svc", ca: config.CABundle}

	var svc corev1.Service
	switch found, err := gates.Get(ctx, c.reader, r, &svc); {
	case err != nil:
		return gates.Result{}, err
	case !found:
		return gates.Waits("ServiceNotFound", "%s does not exist", r).WithHint("Create it, or correct the webhook's clientConfig."), nil
	case svc.DeletionTimestamp != nil:
		return gates.Terminating(r), nil
	case svc.Spec.Type == corev1.ServiceTypeExternalName:
		s.front = gates.Endpoint{Address: net.JoinHostPort(svc.Spec.ExternalName, port)}
		return c.hostAnswers(ctx, config, named, s)
	case svc.Spec.ClusterIP == corev1.ClusterIPNone && !c.Webhook.EndpointsOnly:
		return gates.Waits("HeadlessService", "%s is headless, and by default the API server calls a webhook at its cluster IP", r).
			WithHint("Give it a cluster IP.%s", orSkipHandshake("the API server has --enable-aggregator-routing")), nil
	}
	endpoints, blocker, err := service.Endpoints(ctx, c.reader, c.Target, &svc, service.Port{Wanted: port, Protocol: corev1.ProtocolTCP})
	if err != nil || blocker.State != gates.Ready {
		return blocker, err
	}
	if call := longestIgnoredCall(named); c.Webhook.RefuseIfMissed && !endpoints.ReadyFor(ctx, call) {
		return gates.Waits(gates.ReasonRoutePending, "%s has had a ready endpoint for less than the hook's time-out of %s, so a call to its last one may just have been given up", r, call).
			WithHint("This passes by itself."), nil
	}
	route := gates.Holds()
	if !c.Webhook.HandshakeOnly {
		route = endpoints.RoutesExist(ctx) // before the handshakes, so that the delay runs while they fail
	}
	if c.Webhook.EndpointsOnly {
		return gates.AllOf(gates.Holds(svc.UID), route), nil
	}
	s.front = gates.Endpoint{Address: net.JoinHostPort(svc.Spec.ClusterIP, port), Namespace: r.Namespace, Service: r.Name}
	s.endpoints = endpoints.Routed()
	result, err := c.endpointsAnswer(ctx, config, named, s, route)
	return gates.AllOf(gates.Holds(svc.UID), result), err
}

// endpointsAnswer wants each endpoint to serve the hooks' paths, and a way to them: one that a dry run has taken from every API server, or else
// one that has had time to come about.
func (c check) endpointsAnswer(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook, s server, route gates.Result) (gates.Result, error) {
	trying, cancel := context.WithCancel(ctx)
	defer cancel()
	var tried gates.Result
	var onAll bool
	var trial errgroup.Group
	trial.Go(func() (err error) {
		tried, onAll, err = c.tryEverywhere(trying, config, named)
		return err
	})
	result, err := c.handshakes(ctx, s)
	if result.State == gates.Ready {
		result, err = c.pathsExist(ctx, config, named, s)
	}
	if result.State != gates.Ready {
		cancel()
		_ = trial.Wait()
		return result, err
	}
	if err := trial.Wait(); err != nil || tried.Blocks() || onAll {
		return tried, err
	}
	return route, nil
}
