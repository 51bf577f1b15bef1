package cluster

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

// usualSyncPeriod is kube-proxy's default.
const usualSyncPeriod = time.Second

const proxySettings = `apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: nftables
iptables:
  minSyncPeriod: %[1]s
nftables:
  minSyncPeriod: %[1]s
`

// SlowProxy has the node's kube-proxy write its rules at most once in each period, in place of each second, until it is
// next restarted. Before Kubernetes 1.31 the flag does not reach its nftables mode.
func (n *Node) SlowProxy(ctx context.Context, period time.Duration) error {
	if err := n.StopDaemon(ctx, Proxy); err != nil {
		return err
	}
	if err := n.orderDaemon(ctx, Proxy, "start?flag=--iptables-min-sync-period="+period.String()); err != nil {
		return err
	}
	return n.proxyRunsEvery(ctx, period)
}

func (n *Node) proxyRunsEvery(ctx context.Context, period time.Duration) error {
	if period == n.syncPeriod {
		return nil
	}
	n.syncPeriod = period
	return n.cluster.publishProxySettings(ctx)
}

// publishProxySettings writes the ConfigMap that kubeadm keeps them in. It has one period, so that is the slowest node's.
func (c *Cluster) publishProxySettings(ctx context.Context) error {
	var slowest time.Duration
	for _, n := range c.nodes() {
		slowest = max(slowest, n.syncPeriod)
	}
	settings := applycorev1.ConfigMap("kube-proxy", metav1.NamespaceSystem).WithLabels(map[string]string{"app": "kube-proxy"}).
		WithData(map[string]string{"config.conf": fmt.Sprintf(proxySettings, slowest)})
	_, err := c.Clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(ctx, settings, metav1.ApplyOptions{FieldManager: "cluster", Force: true})
	return err
}
