package wait

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const (
	// quietLimit is how long the first checks may stay silent before the server is asked directly.
	quietLimit = time.Second
	reachLimit = 10 * time.Second
)

// UnreachableError says that the API server did not answer, or does not accept the credentials.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string {
	if apierrors.IsUnauthorized(e.Err) {
		return fmt.Sprintf("the cluster at %s does not accept your credentials; log in again, or check the kubeconfig and context", e.Host)
	}
	cause := e.Err
	if request, ok := errors.AsType[*url.Error](cause); ok {
		cause = request.Err
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("no answer")
	}
	return fmt.Sprintf("cannot reach the cluster at %s: %v; check the kubeconfig and context", e.Host, cause)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// Unreachable returns an *UnreachableError if err, from a request to host, is of that kind, or else nil.
func Unreachable(host string, err error) error {
	if _, noAnswer := errors.AsType[*url.Error](err); noAnswer || apierrors.IsUnauthorized(err) {
		return &UnreachableError{Host: host, Err: err}
	}
	return nil
}

// Reach makes one request. Any answer but Unauthorized shows that the cluster is there.
func Reach(parent context.Context, cfg *rest.Config) error {
	client, err := discovery.NewDiscoveryClientForConfig(cfg)
	if err != nil {
		return &InputError{err}
	}
	ctx := parent
	// A credential plugin may be waiting for a person to log in.
	if cfg.ExecProvider == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(parent, reachLimit)
		defer cancel()
	}
	err = client.RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	if parent.Err() != nil {
		return parent.Err()
	}
	return Unreachable(cfg.Host, err)
}

// contactOf says what a round of results shows about the way to the API server: that it works or is not needed,
// or else whether a check has failed in a way that a wrong address would explain.
func contactOf(list []requires.Requirement, results map[string]gates.Result) (made, doubtful bool) {
	for _, r := range list {
		switch result := results[r.String()]; {
		case r.InPod() || result.State == "":
		case result.Transient && result.State == gates.Waiting:
			doubtful = true
		default:
			return true, false
		}
	}
	return !NeedsCluster(list), doubtful
}
