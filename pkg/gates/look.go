package gates

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/sanitize"
)

// lookError is a failure to look, with the permission that the look takes.
type lookError struct {
	needs     permission
	discovery bool
	cause     error
}

func (e *lookError) Error() string { return e.needs.String() + ": " + e.cause.Error() }
func (e *lookError) Unwrap() error { return e.cause }

func whileTrying(needs permission, err error) error {
	if err == nil {
		return nil
	}
	return &lookError{needs: needs, cause: err}
}

func whileDiscovering(path string, err error) error {
	if err == nil {
		return nil
	}
	return &lookError{needs: permission{verb: "get", path: path}, discovery: true, cause: err}
}

// get reports false only if the API server said that this very object is
// missing. It answers 404 for a resource that it does not serve, too.
func (c *check) get(ctx context.Context, r ref, into any) (bool, error) {
	if c.listed != nil && r == c.target {
		return true, json.Unmarshal(c.listed, into)
	}
	err := c.cluster.Get(ctx, r.objects(), into)
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && errors.As(err, &status) {
		if details := status.Status().Details; details != nil && details.Name == r.name {
			return false, nil
		}
	}
	return err == nil, whileTrying(r.permission("get"), err)
}

func list[T any](ctx context.Context, c *check, o Objects, each func(*T)) error {
	return listIf(ctx, c, o, func([]byte) bool { return true }, each)
}

func listIf[T any](ctx context.Context, c *check, o Objects, wanted func([]byte) bool, each func(*T)) error {
	return whileTrying(permission{verb: "list", resource: o.Resource.GroupResource(), namespace: o.Namespace}, c.cluster.List(ctx, o, decodeIf(wanted, each)))
}

// decodeIf decodes only the items whose JSON is wanted: a cluster can have thousands, of which a check needs one.
func decodeIf[T any](wanted func([]byte) bool, each func(*T)) func([]byte) error {
	return func(item []byte) error {
		if !wanted(item) {
			return nil
		}
		var object T
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		each(&object)
		return nil
	}
}

// mayMention accepts any JSON that has a string ending in one of these names of objects or accounts.
// Only \u can spell such a name in another way.
func mayMention(names ...string) func([]byte) bool {
	signs := [][]byte{[]byte(`\u`)}
	for _, name := range names {
		signs = append(signs, []byte(name+`"`))
	}
	return func(text []byte) bool {
		return slices.ContainsFunc(signs, func(sign []byte) bool { return bytes.Contains(text, sign) })
	}
}

func (r ref) matching(selector string) Objects {
	o := r.objects()
	o.Name, o.Selector = "", selector
	return o
}

func (c *check) resolve(ctx context.Context, resource string) (Resource, error) {
	found, err := c.cluster.Resolve(ctx, resource)
	return found, whileDiscovering("/apis", err)
}

func (c *check) discover(ctx context.Context, gv schema.GroupVersion) ([]string, error) {
	path := "/apis/" + gv.String()
	if gv.Group == "" {
		path = "/api/" + gv.Version
	}
	names, err := c.cluster.Discover(ctx, gv)
	return names, whileDiscovering(path, err)
}

func (c *check) review(ctx context.Context, s subject, p permission) (bool, error) {
	allowed, err := c.cluster.Review(ctx, s.asks(p))
	return allowed, whileTrying(accessReviews.ref("", "").permission("create"), err)
}

// explain turns a failure to look into a blocker. None of them says "not found".
func (c *check) explain(err error) Result {
	look := &lookError{cause: err}
	errors.As(err, &look)
	cause := describe(look.cause)
	var network *net.OpError
	switch {
	case errors.Is(err, ErrUnknownResource):
		return waiting(reasonUnknownResource, "%s", cause).
			withHint("Install its CRD, or check the spelling with: kubectl api-resources")
	case apierrors.IsForbidden(err) && c.forPod:
		return polled(waiting("Forbidden", "the injector may not %s", look.needs).
			withHint("An administrator can grant it: %s", c.policy.Grant.toInjector(look.needs)))
	case apierrors.IsForbidden(err):
		return polled(waiting("Forbidden", "you may not %s", look.needs).
			withHint("Ask an administrator for a role with %s", command("", look.needs.rule())[1:]))
	case apierrors.IsUnauthorized(err):
		return polled(waiting("Unauthorized", "the API server did not accept the credentials").
			withHint("Log in again, or check the kubeconfig's user."))
	case isTimeout(err):
		return polled(waiting("LookupTimedOut", "timed out trying to %s", look.needs).
			withHint("The API server is slow or out of reach; the check is repeated."))
	case errors.As(err, &network):
		return polled(waiting("APIServerUnreachable", "cannot reach the API server: %s", cause).
			withHint("Check the server's address and the network; the check is repeated."))
	case look.discovery:
		return polled(waiting("DiscoveryFailed", "cannot read %s: %s", look.needs.path, cause).
			withHint("Look for an API that is not available: kubectl get apiservices"))
	case apierrors.IsNotFound(err):
		return polled(waiting(reasonUnknownResource, "the cluster does not serve %s", look.needs.subject()).
			withHint("Its CRD may just have been removed: kubectl api-resources"))
	}
	return polled(waiting("LookupFailed", "cannot %s: %s", look.needs, cause).withHint("The check is repeated."))
}

func isTimeout(err error) bool {
	var network net.Error
	return errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) ||
		errors.As(err, &network) && network.Timeout()
}

var localAddress = regexp.MustCompile(`\S+:\d+->`)

// describe leaves out what differs from one attempt to the next, so that an
// unchanged fault causes no new write to the pod.
func describe(err error) string {
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	return quote(localAddress.ReplaceAllString(err.Error(), ""))
}

// quote makes text from elsewhere fit for a message.
func quote(text string) string {
	return sanitize.Clip(sanitize.Line(text), 240)
}
