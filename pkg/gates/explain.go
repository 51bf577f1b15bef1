package gates

import (
	"context"
	"errors"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/format/reasons"
)

// readError is a failure to look, with the permission that the look takes.
type readError struct {
	needs     Permission
	discovery bool
	cause     error
}

func (e *readError) Error() string { return e.needs.String() + ": " + e.cause.Error() }
func (e *readError) Unwrap() error { return e.cause }

// WhileTrying tells Explain which request an error, if there is one, came from.
func WhileTrying(needs Permission, err error) error {
	if err == nil {
		return nil
	}
	return &readError{needs: needs, cause: err}
}

func whileDiscovering(path string, err error) error {
	if err == nil {
		return nil
	}
	return &readError{needs: Permission{Verb: "get", Path: path}, discovery: true, cause: err}
}

// OrExplain returns the result of a check or, if the check could not look, a blocker that says why.
func OrExplain(result Result, err error) Result {
	if err == nil {
		return result
	}
	blocked := Explain(err)
	blocked.Notes, blocked.MutatesPods = result.Notes, result.MutatesPods
	return blocked
}

// Explain turns a failure to look into a blocker. None of them says "not found".
func Explain(err error) Result {
	read := &readError{cause: err}
	errors.As(err, &read)
	cause := QuoteError(read.cause)
	var network *net.OpError
	switch {
	case errors.Is(err, ErrUnknownResource):
		return Waits(ReasonUnknownResource, "%s", cause).
			WithHint("Install its CRD, or check the spelling with: kubectl api-resources")
	case apierrors.IsForbidden(err):
		result := Waits(reasons.Forbidden, "you may not %s", read.needs).WithHint("Ask an administrator for a role with %s", read.needs.Rule())
		result.Denied = &read.needs
		return result.Polled()
	case apierrors.IsUnauthorized(err):
		return Waits(reasons.Unauthorized, "the API server did not accept the credentials").
			WithHint("Log in again, or check the kubeconfig's user.").Polled()
	case IsTimeout(err):
		return Waits(reasons.LookupTimedOut, "timed out trying to %s", read.needs).
			WithHint("The API server is slow or out of reach; the check is repeated.").Polled()
	case errors.As(err, &network):
		return Waits(reasons.APIServerUnreachable, "cannot reach the API server: %s", cause).
			WithHint("Check the server's address and the network; the check is repeated.").Polled()
	case read.discovery:
		return Waits(reasons.DiscoveryFailed, "cannot read %s: %s", read.needs.Path, cause).
			WithHint("Look for an API that is not available: kubectl get apiservices").Polled()
	case apierrors.IsNotFound(err):
		return Waits(ReasonUnknownResource, "the cluster does not serve %s", read.needs.Subject()).
			WithHint("Its CRD may just have been removed. See: kubectl api-resources").Polled()
	}
	return Waits(reasons.LookupFailed, "cannot %s: %s", read.needs, cause).WithHint("The check is repeated.").Polled()
}

// IsTimeout covers the time-outs of a context, of the API server and of the network.
func IsTimeout(err error) bool {
	var network net.Error
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) ||
		errors.As(err, &network) && network.Timeout()
}
