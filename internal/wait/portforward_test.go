package wait

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
)

// podPort is what happens to a forwarded connection.
type podPort func(data, errors httpstream.Stream)

func refusing(_, errors httpstream.Stream) {
	fmt.Fprint(errors, "error forwarding port 9443 to pod 5f1c: dial tcp4 127.0.0.1:9443: connect: connection refused")
}

func silent(data, _ httpstream.Stream) { _, _ = io.Copy(io.Discard, data) }

func serving(certificate tls.Certificate) podPort {
	return func(data, _ httpstream.Stream) {
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			_, _ = io.Copy(io.Discard, tls.Server(far, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}))
			_ = far.Close()
		}()
		go func() {
			_, _ = io.Copy(near, data)
			_ = near.Close()
		}()
		_, _ = io.Copy(data, near)
	}
}

// node stands in for the kubelet's end of port-forward; the API server's part is real.
type node struct{ port atomic.Pointer[podPort] }

func (n *node) set(port podPort) { n.port.Store(&port) }

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	type opened struct {
		stream  httpstream.Stream
		replied <-chan struct{}
	}
	streams := make(chan opened, 2)
	session := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		streams <- opened{stream, replied}
		return nil
	})
	if session == nil {
		return
	}
	defer session.Close()
	byType := map[string]httpstream.Stream{}
	for len(byType) < 2 {
		select {
		case next := <-streams:
			<-next.replied
			byType[next.stream.Headers().Get(corev1.StreamType)] = next.stream
		case <-session.CloseChan():
			return
		}
	}
	data, errors := byType[corev1.StreamTypeData], byType[corev1.StreamTypeError]
	if data.Headers().Get(corev1.PortHeader) == "9443" {
		(*n.port.Load())(data, errors)
	}
	_, _ = data.Close(), errors.Close()
	<-session.CloseChan()
}

// hookPod creates the pod "hook" on a node of its own.
func (f fixture) hookPod(port podPort) (*node, gates.Endpoint) {
	n := &node{}
	n.set(port)
	kubelet := loopback.HTTPS(f.t, n, nil)
	_, kubeletPort, err := net.SplitHostPort(kubelet.Listener.Addr().String())
	require.NoError(f.t, err)
	f.create(`
apiVersion: v1
kind: Node
metadata: {name: $NS}
status: {addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: ` + kubeletPort + `}}}
---
apiVersion: v1
kind: Pod
metadata: {name: hook, namespace: $NS}
spec: {nodeName: $NS, containers: [{name: hook, image: registry.example.com/hook:1}]}`)
	return n, gates.Endpoint{Address: "192.0.2.1:9443", Namespace: f.namespace, Pod: "hook"}
}

// hookService registers a webhook that intercepts nothing, so no one dials its addresses.
func (f fixture) hookService() tls.Certificate {
	ca := pki.CA(f.t, -time.Hour, time.Hour)
	f.create(`
apiVersion: v1
kind: Service
metadata: {name: hook, namespace: $NS}
spec: {ports: [{name: https, port: 443, targetPort: 9443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: hook, namespace: $NS, labels: {kubernetes.io/service-name: hook}}
addressType: IPv4
ports: [{name: https, port: 9443}]
endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}, targetRef: {kind: Pod, name: hook, namespace: $NS}}]`)
	f.hook("Validating", "service: {name: hook, namespace: $NS}, caBundle: "+pki.Bundle(ca.Leaf), creating("unused.example.com", "v1", "nothings"))
	return *pki.Leaf(f.t, ca, f.expand("hook.$NS.svc"), -time.Hour, time.Hour)
}

func TestWebhookHandshakeGoesThroughPortForward(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pod, _ := f.hookPod(refusing)
	right, wrong := f.hookService(), newFixture(t).hookService()

	r := f.start("webhook:$NS", "")
	r.heldBy("refuses connections")
	pod.set(serving(wrong))
	r.heldBy("certificate")
	pod.set(serving(right))
	r.passes()
}

func TestForbiddenPortForwardIsSaidAndDoesNotPass(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, endpoint := f.hookPod(serving(f.hookService()))
	reading := apiserver.Rule("get,list", "services,endpointslices,mutatingwebhookconfigurations,validatingwebhookconfigurations")
	reading.APIGroups = []string{"", "discovery.k8s.io", "admissionregistration.k8s.io"}
	server.Grant(t, f.namespace, "", reading)
	f.cfg = server.As("dev", f.namespace)

	_, err := cluster.PortForward(f.cfg)(t.Context(), endpoint)
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	r := f.start("webhook:$NS", "")
	assert.Contains(t, r.heldBy("pods/portforward").Reason, "Forbidden")

	// Without "get" the WebSocket is refused, so this passes over SPDY.
	server.Grant(t, f.namespace, f.namespace, apiserver.Rule("create", "pods/portforward"))
	r.passes()
}

func TestForwardedConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pod, endpoint := f.hookPod(refusing)
	dial := cluster.PortForward(f.cfg)

	conn, err := dial(t.Context(), endpoint)
	require.NoError(t, err)
	_, err = conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	require.NoError(t, conn.Close())

	pod.set(silent)
	conn, err = dial(t.Context(), endpoint)
	require.NoError(t, err)
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(tick)))
	_, err = conn.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, conn.Close())

	_, err = dial(t.Context(), gates.Endpoint{Address: "127.0.0.1:1", Namespace: f.namespace, Service: "hook"})
	require.ErrorIs(t, err, gates.ErrNoRoute)
}

func TestDialIsNotStuckOnOrMisledByTheAPIServer(t *testing.T) {
	t.Parallel()
	mute := loopback.Listen(t)
	cfg := Unthrottled(server.Config)
	cfg.Host = "https://" + mute.Addr().String()
	endpoint := gates.Endpoint{Address: "127.0.0.1:9443", Namespace: "a", Pod: "b"}

	ctx, cancel := context.WithTimeout(t.Context(), tick)
	defer cancel()
	_, err := cluster.PortForward(cfg)(ctx, endpoint)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, mute.Close())
	_, err = cluster.PortForward(cfg)(t.Context(), endpoint)
	require.ErrorContains(t, err, "port-forward failed")
	assert.NotErrorIs(t, err, syscall.ECONNREFUSED, "the pod has refused nothing")
}
