package gates

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/url"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

const httpsPort = 443

// serverWorks checks the server behind an admission or conversion webhook.
func (c *check) serverWorks(ctx context.Context, config admissionv1.WebhookClientConfig) (Result, error) {
	// A URL may have a public certificate. Charts ship "\n" as a placeholder.
	usesSystemRoots := config.Service == nil && len(config.CABundle) == 0
	switch {
	case usesSystemRoots:
	case len(bytes.TrimSpace(config.CABundle)) == 0:
		return waiting(reasonCABundleMissing, "caBundle is empty").
			hint("The operator or cert-manager's cainjector has yet to fill it in; see its log."), nil
	case !x509.NewCertPool().AppendCertsFromPEM(config.CABundle):
		return waiting(reasonCABundleInvalid, "caBundle holds no PEM certificate").
			hint("It may be a placeholder, or be base64-encoded twice."), nil
	}
	if config.Service != nil {
		return c.serviceAnswers(ctx, *config.Service, config.CABundle)
	}
	address, err := url.Parse(valueOr(config.URL, ""))
	if err != nil {
		return Result{}, err
	}
	to := Endpoint{Address: net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), strconv.Itoa(httpsPort)))}
	return c.handshakes(ctx, server{name: address.Hostname(), ca: config.CABundle, front: to})
}

func (c *check) serviceAnswers(ctx context.Context, named admissionv1.ServiceReference, ca []byte) (Result, error) {
	r := services.ref(named.Namespace, named.Name)
	port := strconv.Itoa(int(valueOr(named.Port, httpsPort)))
	s := server{name: named.Name + "." + named.Namespace + ".svc", ca: ca}

	var service corev1.Service
	switch found, err := c.get(ctx, r, &service); {
	case err != nil:
		return Result{}, err
	case !found:
		return waiting(reasonServiceNotFound, "%s does not exist", r).hint("Create it, or correct the webhook's clientConfig."), nil
	case service.DeletionTimestamp != nil:
		return terminating(r), nil
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		s.front = Endpoint{Address: net.JoinHostPort(service.Spec.ExternalName, port)}
		return c.handshakes(ctx, s)
	case service.Spec.ClusterIP == corev1.ClusterIPNone && !c.r.EndpointsOnly:
		return waiting(reasonHeadlessService, "%s is headless, and by default the API server calls a webhook at its cluster IP", r).
			hint("Give it a cluster IP.%s", orSkipHandshake("the API server has --enable-aggregator-routing")), nil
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
		return noEndpoints(r, backends), nil
	}
	if c.r.EndpointsOnly {
		return ready(service.UID), nil
	}
	s.front = Endpoint{Address: net.JoinHostPort(service.Spec.ClusterIP, port), Namespace: named.Namespace, Service: named.Name}
	for _, b := range backends {
		if b.routed {
			s.endpoints = append(s.endpoints, b.Endpoint)
		}
	}
	result, err := c.handshakes(ctx, s)
	return allOf(ready(service.UID), result), err
}
