package gates

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const parallelHandshakes = 16

// server is everywhere that one webhook must answer.
type server struct {
	name      string
	ca        []byte
	front     Endpoint // the cluster IP, or the URL's host
	endpoints []Endpoint
}

// fault is a way in which a handshake fails. Its symptom follows a singular subject.
type fault struct{ reason, symptom, hint string }

func (c *check) handshakes(ctx context.Context, s server) (Result, error) {
	targets := append(slices.Clone(s.endpoints), s.front)
	errs := make([]error, len(targets))
	var group errgroup.Group
	group.SetLimit(parallelHandshakes)
	for i, to := range targets {
		group.Go(func() error {
			errs[i] = c.cluster.Handshake(ctx, to, s.name, s.ca)
			return nil
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return Result{}, whileTrying(permission{verb: "connect to", path: s.name}, err)
	}

	first := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, ErrNoRoute) })
	switch {
	case first < 0 && slices.Contains(errs, nil):
		return ready(), nil
	case first < 0:
		return waiting(reasonNoRoute, "no address of %s can be reached from here", s.name).
			hint("Run the check inside the cluster.%s", orSkipHandshake("ready endpoints are proof enough")), nil
	case apierrors.IsForbidden(errs[first]) || apierrors.IsUnauthorized(errs[first]):
		forward := pods.ref(targets[first].Namespace, "").permission("create")
		forward.subresource = "portforward"
		return Result{}, whileTrying(forward, errs[first])
	}

	f := c.diagnose(errs[first], s)
	switch {
	case len(s.endpoints) == 0:
		return waiting(f.reason, "%s %s", s.front.Address, f.symptom).hint("%s", f.hint), nil
	case first == len(s.endpoints):
		return waiting(reasonServiceUnreachable, "the endpoints answer, but the Service's address %s %s", s.front.Address, f.symptom).
			hint("The Service proxy may not have caught up with the endpoints; see kube-proxy if this lasts."), nil
	}
	alike := 0
	for _, err := range errs[:len(s.endpoints)] {
		if err != nil && !errors.Is(err, ErrNoRoute) && c.diagnose(err, s).reason == f.reason {
			alike++
		}
	}
	where := targets[first].Address
	if targets[first].Pod != "" {
		where += ", pod " + targets[first].Namespace + "/" + targets[first].Pod
	}
	if alike > 1 {
		return waiting(f.reason, "each of %d of %d endpoints %s (first %s)", alike, len(s.endpoints), f.symptom, where).hint("%s", f.hint), nil
	}
	return waiting(f.reason, "1 of %d endpoints %s (%s)", len(s.endpoints), f.symptom, where).hint("%s", f.hint), nil
}

func (c *check) diagnose(err error, s server) fault {
	var (
		invalid   x509.CertificateInvalidError
		misnamed  x509.HostnameError
		untrusted *tls.CertificateVerificationError
	)
	const renew = "The server must load a valid certificate; a mounted Secret can take two minutes to refresh."
	switch {
	case errors.Is(err, syscall.ECONNREFUSED) && len(s.endpoints) > 0:
		return fault{reasonConnectionRefused, "refuses connections", "The pod is Ready but is not listening yet; see its log."}
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault{reasonConnectionRefused, "refuses connections", "Nothing listens there yet; see the server's log."}
	case isTimeout(err) && len(s.endpoints) > 0:
		return fault{reasonHandshakeTimedOut, "does not answer in time",
			"Check the pod and the network." + orSkipHandshake("a NetworkPolicy admits only the API server")}
	case isTimeout(err):
		return fault{reasonHandshakeTimedOut, "does not answer in time", "Check the server and the network."}
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired && time.Now().Before(invalid.Cert.NotBefore):
		return fault{reasonCertificateNotYetValid, "has a certificate that is not valid before " + timestamp(invalid.Cert.NotBefore), "Check the clocks."}
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return fault{reasonCertificateExpired, "has a certificate that expired at " + timestamp(invalid.Cert.NotAfter), renew}
	case errors.As(err, &misnamed):
		return fault{reasonCertificateWrongName, fmt.Sprintf("has a certificate for [%s], not for %s", quote(strings.Join(misnamed.Certificate.DNSNames, " ")), s.name),
			"Issue one that lists " + s.name + " among its alternative names."}
	case errors.As(err, &untrusted):
		return fault{reasonCertificateUntrusted, "has a certificate that caBundle does not trust", "Either caBundle or the certificate is out of date. " + renew}
	}
	return fault{reasonHandshakeFailed, "fails the TLS handshake: " + describe(err), "Check that the port serves TLS; see the server's log."}
}

func orSkipHandshake(when string) string {
	return " If " + when + ", add probe=endpoints."
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
