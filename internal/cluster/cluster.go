// Package cluster is the [gates.Reader] of a real API server.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/pkg/gates"
)

const (
	requestTimeout = 15 * time.Second
	// admissionTimeout outlasts the slowest webhook, so that the API server gets to name it, or to ignore it.
	admissionTimeout = requestTimeout + 30*time.Second
)

// Dialer opens a connection to a webhook's endpoint.
type Dialer func(ctx context.Context, to gates.Endpoint) (net.Conn, error)

// Cluster reads from the API server on every call. Of what it reads it keeps
// only the names of CRDs, the last lines of logs, kube-proxy's period, the number of API servers,
// and discovery for as long as the server confirms it.
type Cluster struct {
	gates.Forgetful
	config *rest.Config // as New was given it
	client *rest.RESTClient
	dial   Dialer
	latest atomic.Pointer[dated]

	discovery     shared[string, []groupVersion]
	aggregated    [2]aggregated // of /api and /apis; only a read of discovery uses them
	names         shared[gates.Objects, []string]
	counts        shared[schema.GroupVersionResource, int]
	groupVersions shared[schema.GroupVersion, []string]
	lists         shared[schema.GroupVersionResource, [][]byte]
	crds          shared[string, []gates.CRDName]
	crdNames      crdMemo
	proxySyncs    shared[struct{}, kubeproxy.Sync]
	proxySync     proxySyncRead // only a read of proxySyncs uses it
	censuses      shared[struct{}, census]
	census        census     // only a read of censuses uses it
	logLines      *lru.Cache // by gates.ContainerLog
}

var _ gates.Reader = (*Cluster)(nil)

// New makes no request. With a nil Dialer, handshakes use plain TCP.
func New(cfg *rest.Config, dial Dialer) (*Cluster, error) {
	statusOnly := runtime.NewScheme()
	metav1.AddToGroupVersion(statusOnly, schema.GroupVersion{Version: "v1"})

	c := &Cluster{config: rest.CopyConfig(cfg), dial: dial, logLines: lru.New(logLinesKept)}
	cfg = rest.CopyConfig(cfg)
	cfg.NegotiatedSerializer = serializer.NewCodecFactory(statusOnly).WithoutConversion()
	cfg.ContentType, cfg.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	// A deprecation warning would be repeated at every poll.
	cfg.WarningHandlerWithContext = rest.NoWarnings{}
	if cfg.UserAgent == "" {
		cfg.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return headerTransport{next, &c.latest} })
	client, err := rest.UnversionedRESTClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("configuring the API client: %w", err)
	}
	c.client = client
	return c, nil
}

// Review creates a SubjectAccessReview.
func (c *Cluster) Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	body, err := json.Marshal(authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SubjectAccessReview"},
		Spec:     spec,
	})
	if err != nil {
		return false, err
	}
	request := c.request(http.MethodPost, gates.Objects{Resource: gates.AccessReviews.GroupVersionResource}).Body(body)
	var review authorizationv1.SubjectAccessReview
	if err := fetch(ctx, request, &review); err != nil {
		return false, err
	}
	return review.Status.Allowed, nil
}

func apiPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

func fetch(ctx context.Context, request *rest.Request, into any) error {
	return stream(ctx, request, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		if err := budget.Need(ctx, budget.Weigh(data)); err != nil {
			return err
		}
		return kjson.Unmarshal(data, into)
	})
}

// stream avoids Request.Do, which logs bodies at high verbosity, Secrets' too.
func stream(ctx context.Context, request *rest.Request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return charging(ctx, body, read)
}
