package api

import (
	"context"
	"errors"
	"slices"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"ready.io/readygate/internal/netcheck"
	"ready.io/readygate/pkg/gates"
)

const (
	parallelHandshakes = 16
	reasonNoRoute      = "NoRoute"
)

// server is everywhere that one webhook must answer.
type server struct {
	name      string
	ca        []byte
	front     gates.Endpoint // the cluster IP, or the URL's host
	endpoints []gates.Endpoint
}

func (c check) handshakes(ctx context.Context, s server) (gates.Result, error) {
	targets := append(slices.Clone(s.endpoints), s.front)
	errs := make([]error, len(targets))
	workqueue.ParallelizeUntil(ctx, parallelHandshakes, len(targets), func(i int) {
		errs[i] = c.reader.Handshake(ctx, targets[i], s.name, s.ca)
	})
	if err := ctx.Err(); err != nil { // some handshakes may not have been tried
		return gates.Result{}, gates.WhileTrying(gates.Permission{Verb: "connect to", Path: s.name}, err)
	}

	first := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, gates.ErrNoRoute) })
	switch {
	case first < 0 && slices.Contains(errs, nil):
		return gates.Holds(), nil
	case first < 0:
		return gates.Waits(reasonNoRoute, "no address of %s can be reached from here", s.name).
			WithHint("Run the check inside the cluster.%s", orSkipHandshake("ready endpoints are proof enough")), nil
	case apierrors.IsForbidden(errs[first]) || apierrors.IsUnauthorized(errs[first]):
		forward := gates.Pods.Ref(targets[first].Namespace, "").Permission("create")
		forward.Subresource = "portforward"
		return gates.Result{}, gates.WhileTrying(forward, errs[first])
	}

	f := diagnose(errs[first], s)
	switch {
	case len(s.endpoints) == 0:
		return gates.Waits(f.Reason, "%s %s", s.front.Address, f.Message).WithHint("%s", f.Hint), nil
	case first == len(s.endpoints):
		return gates.Waits("ServiceUnreachable", "the endpoints answer, but the Service's address %s %s", s.front.Address, f.Message).
			WithHint("The Service proxy may not have caught up with the endpoints; see kube-proxy if this lasts."), nil
	}
	alike := 0
	for _, err := range errs[:len(s.endpoints)] {
		if err != nil && !errors.Is(err, gates.ErrNoRoute) && diagnose(err, s).Reason == f.Reason {
			alike++
		}
	}
	where := targets[first].Address
	if targets[first].Pod != "" {
		where += ", pod " + targets[first].Namespace + "/" + targets[first].Pod
	}
	if alike > 1 {
		return gates.Waits(f.Reason, "each of %d of %d endpoints %s (first %s)", alike, len(s.endpoints), f.Message, where).WithHint("%s", f.Hint), nil
	}
	return gates.Waits(f.Reason, "1 of %d endpoints %s (%s)", len(s.endpoints), f.Message, where).WithHint("%s", f.Hint), nil
}

// diagnose says how a handshake failed, in a Message that follows a singular subject.
func diagnose(err error, s server) gates.Result {
	const seePort = "Check that the port serves TLS; see the server's log."
	const renew = "The server must load a valid certificate; a mounted Secret can take two minutes to refresh."
	fault, isTLS := netcheck.DiagnoseTLS(err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED) && len(s.endpoints) > 0:
		return gates.Waits("ConnectionRefused", "refuses connections").WithHint("The pod is Ready but is not listening yet; see its log.")
	case errors.Is(err, syscall.ECONNREFUSED):
		return gates.Waits("ConnectionRefused", "refuses connections").WithHint("Nothing listens there yet; see the server's log.")
	case gates.IsTimeout(err) && len(s.endpoints) > 0:
		return gates.Waits("HandshakeTimedOut", "does not answer in time").
			WithHint("Check the pod and the network.%s", orSkipHandshake("a NetworkPolicy admits only the API server"))
	case gates.IsTimeout(err):
		return gates.Waits("HandshakeTimedOut", "does not answer in time").WithHint("Check the server and the network.")
	case fault.IsCertificate:
		return gates.Waits(fault.Reason, "%s", fault.Symptom).WithHint("caBundle must trust a certificate for %s. %s", s.name, renew)
	case isTLS:
		return gates.Waits(fault.Reason, "%s", fault.Symptom).WithHint(seePort)
	}
	return gates.Waits("HandshakeFailed", "fails the TLS handshake: %s", gates.QuoteError(err)).WithHint(seePort)
}

func orSkipHandshake(when string) string {
	return " If " + when + ", add probe=endpoints."
}
