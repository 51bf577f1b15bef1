package gates

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/netcheck"
)

const parallelHandshakes = 16

// server is everywhere that one webhook must answer.
type server struct {
	name      string
	ca        []byte
	front     Endpoint // the cluster IP, or the URL's host
	endpoints []Endpoint
}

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
			withHint("Run the check inside the cluster.%s", orSkipHandshake("ready endpoints are proof enough")), nil
	case apierrors.IsForbidden(errs[first]) || apierrors.IsUnauthorized(errs[first]):
		forward := pods.ref(targets[first].Namespace, "").permission("create")
		forward.subresource = "portforward"
		return Result{}, whileTrying(forward, errs[first])
	}

	f := diagnose(errs[first], s)
	switch {
	case len(s.endpoints) == 0:
		return waiting(f.Reason, "%s %s", s.front.Address, f.Message).withHint("%s", f.Hint), nil
	case first == len(s.endpoints):
		return waiting("ServiceUnreachable", "the endpoints answer, but the Service's address %s %s", s.front.Address, f.Message).
			withHint("The Service proxy may not have caught up with the endpoints; see kube-proxy if this lasts."), nil
	}
	alike := 0
	for _, err := range errs[:len(s.endpoints)] {
		if err != nil && !errors.Is(err, ErrNoRoute) && diagnose(err, s).Reason == f.Reason {
			alike++
		}
	}
	where := targets[first].Address
	if targets[first].Pod != "" {
		where += ", pod " + targets[first].Namespace + "/" + targets[first].Pod
	}
	if alike > 1 {
		return waiting(f.Reason, "each of %d of %d endpoints %s (first %s)", alike, len(s.endpoints), f.Message, where).withHint("%s", f.Hint), nil
	}
	return waiting(f.Reason, "1 of %d endpoints %s (%s)", len(s.endpoints), f.Message, where).withHint("%s", f.Hint), nil
}

// diagnose says how a handshake failed, in a Message that follows a singular subject.
func diagnose(err error, s server) Result {
	const renew = "The server must load a valid certificate; a mounted Secret can take two minutes to refresh."
	switch fault, isCertificate := netcheck.DiagnoseCertificate(err); {
	case errors.Is(err, syscall.ECONNREFUSED) && len(s.endpoints) > 0:
		return waiting("ConnectionRefused", "refuses connections").withHint("The pod is Ready but is not listening yet; see its log.")
	case errors.Is(err, syscall.ECONNREFUSED):
		return waiting("ConnectionRefused", "refuses connections").withHint("Nothing listens there yet; see the server's log.")
	case isTimeout(err) && len(s.endpoints) > 0:
		return waiting("HandshakeTimedOut", "does not answer in time").
			withHint("Check the pod and the network.%s", orSkipHandshake("a NetworkPolicy admits only the API server"))
	case isTimeout(err):
		return waiting("HandshakeTimedOut", "does not answer in time").withHint("Check the server and the network.")
	case isCertificate:
		return waiting(fault.Reason, "%s", fault.Symptom).withHint("caBundle must trust a certificate for %s. %s", s.name, renew)
	}
	return waiting("HandshakeFailed", "fails the TLS handshake: %s", describe(err)).withHint("Check that the port serves TLS; see the server's log.")
}

func orSkipHandshake(when string) string {
	return " If " + when + ", add probe=endpoints."
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
