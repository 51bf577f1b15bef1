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

// contact is what a round of results shows about the way to the API server.
type contact int

const (
	contactUnknown contact = iota
	contactDoubtful
	contactMade // or not needed
)

func contactOf(list []requires.Requirement, results map[string]gates.Result) contact {
	if !NeedsCluster(list) {
		return contactMade
	}
	seen := contactUnknown
	for _, r := range list {
		switch result := results[r.String()]; {
		case r.InPod() || result.State == "":
		case result.Transient && result.State == gates.Waiting:
			seen = contactDoubtful
		default:
			return contactMade
		}
	}
	return seen
}

// firstContact tells a wrong address, which ends a wait at once, from an outage, which does not:
// a cluster that has answered once is expected back. It costs a request only when in doubt.
type firstContact struct {
	cfg         *rest.Config
	made, asked bool
	overdue     <-chan time.Time
	answer      chan error
}

func newFirstContact(cfg *rest.Config) *firstContact {
	return &firstContact{cfg: cfg, overdue: time.After(quietLimit), answer: make(chan error, 1)}
}

// observe returns whether the cluster has answered by now.
func (f *firstContact) observe(ctx context.Context, seen contact) bool {
	switch seen {
	case contactMade:
		f.made, f.answer = true, nil
	case contactDoubtful:
		f.ask(ctx)
	case contactUnknown:
	}
	return f.made
}

func (f *firstContact) ask(ctx context.Context) {
	if f.made || f.asked {
		return
	}
	f.asked = true
	answer := f.answer
	go func() { answer <- Reach(ctx, f.cfg) }()
}
