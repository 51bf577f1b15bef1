package cluster

import (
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
	"ready.io/readygate/test/cluster/internal/layout"
)

// Daemon is one of the cluster's own processes.
type Daemon string

// The daemons that a test may stop and start.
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
func (c *Cluster) StopDaemon(ctx context.Context, d Daemon) error {
	return c.orderDaemon(ctx, d, "stop")
}

// KillDaemon is StopDaemon with SIGKILL.
func (c *Cluster) KillDaemon(ctx context.Context, d Daemon) error {
	return c.orderDaemon(ctx, d, "kill")
}

// StartDaemon starts a stopped daemon. For the API server and the kubelet it returns once they
// answer; the kubelet is asked through the API server.
func (c *Cluster) StartDaemon(ctx context.Context, d Daemon) error {
	if err := c.orderDaemon(ctx, d, "start"); err != nil {
		return err
	}
	switch d {
	case APIServer:
		return c.await(ctx, "the API server", c.apiServerReady)
	case Kubelet:
		return c.await(ctx, "the kubelet", c.kubeletHealthy)
	default:
		return nil
	}
}

// RestartDaemon is StopDaemon and then StartDaemon.
func (c *Cluster) RestartDaemon(ctx context.Context, d Daemon) error {
	if err := c.StopDaemon(ctx, d); err != nil {
		return err
	}
	return c.StartDaemon(ctx, d)
}

// SlowProxy has kube-proxy write its rules at most once in each period, in place of each second, until it is
// next restarted. Before Kubernetes 1.31 the flag does not reach its nftables mode.
func (c *Cluster) SlowProxy(ctx context.Context, period time.Duration) error {
	if err := c.StopDaemon(ctx, Proxy); err != nil {
		return err
	}
	return c.orderDaemon(ctx, Proxy, "start?flag=--iptables-min-sync-period="+period.String())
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
	_, err := c.call(ctx, "/images", archive)
	return err
}

func (c *Cluster) orderDaemon(ctx context.Context, d Daemon, verb string) error {
	return c.order(ctx, "/daemons/"+string(d)+"/"+verb)
}

func (c *Cluster) order(ctx context.Context, path string) error {
	_, err := c.call(ctx, path, nil)
	return err
}

func (c *Cluster) call(ctx context.Context, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://node"+path, body)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(c.Dir, layout.ControlSocket))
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

func (c *Cluster) kubeletHealthy(ctx context.Context) error {
	return c.get(ctx, "/api/v1/nodes/"+NodeName+"/proxy/healthz")
}

func (c *Cluster) podsCanRun(ctx context.Context) error {
	node, err := c.Clientset.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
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
		c.get(ctx, "/api/v1/namespaces/default/serviceaccounts/default"),
		c.get(ctx, "/api/v1/namespaces/default/configmaps/kube-root-ca.crt"))
}
