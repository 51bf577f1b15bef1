package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/cluster/internal/layout"
)

// Node is one of the cluster's machines.
type Node struct {
	Name string

	place      layout.Node
	cluster    *Cluster
	syncPeriod time.Duration // of its kube-proxy
}

func newNode(c *Cluster, place layout.Node) *Node {
	return &Node{Name: place.Name, place: place, cluster: c, syncPeriod: usualSyncPeriod}
}

// APIServerAddress is where a pod reaches this node's API server and no other, as HOST:PORT.
func (n *Node) APIServerAddress() string { return n.place.APIServer() }

func (c *Cluster) nodes() []*Node {
	if c.Second == nil {
		return []*Node{c.Node}
	}
	return []*Node{c.Node, c.Second}
}

func (c *Cluster) nodeOf(pod *corev1.Pod) *Node {
	if c.Second != nil && pod.Spec.NodeName == c.Second.Name {
		return c.Second
	}
	return c.Node
}

func (c *Cluster) startSecond(ctx context.Context) error {
	for _, d := range []Daemon{APIServer, Kubelet, Proxy} {
		if err := c.Second.orderDaemon(ctx, d, "start"); err != nil {
			return err
		}
	}
	return errors.Join(c.await(ctx, "both API servers", c.bothAPIServersServe), c.await(ctx, "the second node", c.Second.podsCanRun))
}

// bothAPIServersServe goes by the kubernetes Service, which an API server joins once it is ready.
func (c *Cluster) bothAPIServersServe(ctx context.Context) error {
	slice, err := c.Clientset.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err == nil && len(slice.Endpoints) != 2 {
		return fmt.Errorf("the kubernetes Service has the endpoints %v", slice.Endpoints)
	}
	return err
}

// LagSecondAPIServer has the second node's API server learn of each change so much later than the first. It still
// reads and writes etcd at once, but authorizes, admits and serves discovery by what it has learnt.
func (c *Cluster) LagSecondAPIServer(ctx context.Context, lag time.Duration) error {
	return c.order(ctx, "/second/lag/"+lag.String())
}

// LoseSecondNode ends that node for good, with its pods and its API server, as a power cut would: no connection
// is closed, and packets for it vanish. Only the load balancer notices. The Node stays Ready for ten minutes.
func (c *Cluster) LoseSecondNode(ctx context.Context) error { return c.order(ctx, "/second/lose") }
