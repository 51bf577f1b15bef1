package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/hack/images"
)

// Daemon is one of the cluster's own processes.
type Daemon string

// The daemons that a test may stop and start. The second node has only an API server, a kubelet and a proxy.
const (
	Etcd              Daemon = "etcd"
	APIServer         Daemon = "kube-apiserver"
	ControllerManager Daemon = "kube-controller-manager"
	Scheduler         Daemon = "kube-scheduler"
	Kubelet           Daemon = "kubelet"
	Proxy             Daemon = "kube-proxy"
	DNS               Daemon = "coredns"
)

// StopDaemon ends a daemon with SIGTERM, and returns once it has gone. Pods keep running.
func (n *Node) StopDaemon(ctx context.Context, d Daemon) error {
	return n.orderDaemon(ctx, d, "stop")
}

// KillDaemon is StopDaemon with SIGKILL.
func (n *Node) KillDaemon(ctx context.Context, d Daemon) error {
	return n.orderDaemon(ctx, d, "kill")
}

// StartDaemon starts a stopped daemon. For the API server and the kubelet it returns once they
// answer; the kubelet is asked through the API server.
func (n *Node) StartDaemon(ctx context.Context, d Daemon) error {
	if err := n.orderDaemon(ctx, d, "start"); err != nil {
		return err
	}
	switch d {
	case APIServer:
		return n.cluster.await(ctx, "the API server", n.cluster.apiServerReady)
	case Kubelet:
		return n.cluster.await(ctx, "the kubelet", n.kubeletHealthy)
	case Proxy:
		return n.proxyRunsEvery(ctx, usualSyncPeriod)
	default:
		return nil
	}
}

// RestartDaemon is StopDaemon and then StartDaemon.
func (n *Node) RestartDaemon(ctx context.Context, d Daemon) error {
	if err := n.StopDaemon(ctx, d); err != nil {
		return err
	}
	return n.StartDaemon(ctx, d)
}

// LoadImages makes images available to pods under their tags.
func (c *Cluster) LoadImages(ctx context.Context, list ...images.Image) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(images.WriteArchive(writer, list...)) }()
	return c.LoadArchive(ctx, reader)
}

// LoadArchive loads the images of a Docker or OCI archive.
func (c *Cluster) LoadArchive(ctx context.Context, archive io.Reader) error {
	if c.Second == nil {
		_, err := c.call(ctx, "/images", archive)
		return err
	}
	whole, err := io.ReadAll(archive)
	for _, n := range c.nodes() {
		if err == nil {
			_, err = n.call(ctx, "/images", bytes.NewReader(whole))
		}
	}
	return err
}

func (n *Node) orderDaemon(ctx context.Context, d Daemon, verb string) error {
	return n.order(ctx, "/daemons/"+string(d)+"/"+verb)
}

func (n *Node) order(ctx context.Context, path string) error {
	_, err := n.call(ctx, path, nil)
	return err
}

func (n *Node) call(ctx context.Context, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node"+path, body)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(n.cluster.Dir, n.place.ControlSocket))
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, answer)
	}
	return answer, err
}

func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, errors.Join(ctx.Err(), last))
		case <-c.exited:
			return fmt.Errorf("waiting for %s: the cluster has died", what)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (c *Cluster) get(ctx context.Context, path string) error {
	return c.Clientset.CoreV1().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx).Error()
}

func (c *Cluster) apiServerReady(ctx context.Context) error { return c.get(ctx, "/readyz") }

func (n *Node) kubeletHealthy(ctx context.Context) error {
	return n.cluster.get(ctx, "/api/v1/nodes/"+n.Name+"/proxy/healthz")
}

func (n *Node) podsCanRun(ctx context.Context) error {
	node, err := n.cluster.Clientset.CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready || len(node.Spec.Taints) > 0 {
		return fmt.Errorf("the node has the taints %v and the conditions %v", node.Spec.Taints, node.Status.Conditions)
	}
	return errors.Join(
		n.cluster.get(ctx, "/api/v1/namespaces/default/serviceaccounts/default"),
		n.cluster.get(ctx, "/api/v1/namespaces/default/configmaps/kube-root-ca.crt"))
}
