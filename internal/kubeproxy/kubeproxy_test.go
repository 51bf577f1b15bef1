package kubeproxy

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestThePeriodOfAConfiguration(t *testing.T) {
	const header = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n"
	const periods = "iptables: {minSyncPeriod: 3s, syncPeriod: 30s}\nipvs: {minSyncPeriod: 4s}\nnftables: {minSyncPeriod: 5s}\n"
	for text, want := range map[string]time.Duration{
		header + "iptables: {minSyncPeriod: 0s}\nmode: \"\"": time.Second, // kubeadm writes 0s for the default
		header + periods:                    3 * time.Second,
		header + periods + "mode: iptables": 3 * time.Second,
		header + periods + "mode: ipvs":     4 * time.Second,
		header + periods + "mode: nftables": 5 * time.Second,
		"kind: Config\nclusters: []":        0, // the kubeconfig beside it
		"{":                                 0,
	} {
		assert.Equal(t, want, FromConfig(text, "here").Period, text)
	}
}

func TestThePeriodOfACommand(t *testing.T) {
	for _, c := range []struct {
		command []string
		want    time.Duration
	}{
		{[]string{"/bin/sh", "-c", "exec kube-proxy --v=2 --iptables-sync-period=1m --iptables-min-sync-period=10s --ipvs-min-sync-period=20s 1>>/var/log/kube-proxy.log 2>&1"}, 10 * time.Second},
		{[]string{"kube-proxy", "--proxy-mode=ipvs", "--iptables-min-sync-period=10s", "--ipvs-min-sync-period", "5s"}, 5 * time.Second},
		{[]string{"sh", "-c", "kube-proxy --iptables-min-sync-period=2s --iptables-min-sync-period='4s'"}, 4 * time.Second},
		{[]string{"kube-proxy", "--kubeconfig=/var/lib/kubelet/kubeconfig"}, time.Second},
		{[]string{"kube-proxy", "--config=/var/lib/kube-proxy/config.conf", "--iptables-min-sync-period=10s"}, 0},
	} {
		assert.Equal(t, c.want, FromCommand(c.command, "here").Period, c.command)
	}
}

func TestTheRouteDelayOutlastsThePeriod(t *testing.T) {
	assert.Equal(t, 2*time.Second, Sync{}.RouteDelay())
	assert.Equal(t, 2*time.Second, FromVersion("v1.34.3-eks-113cf36").RouteDelay())
	assert.Equal(t, 12*time.Second, FromVersion("v1.33.5-gke.1308000").RouteDelay())
	assert.Equal(t, 2*time.Second, Sync{Period: time.Millisecond}.RouteDelay())
	assert.Equal(t, 4*time.Second, Sync{Period: 3 * time.Second}.RouteDelay())
	assert.Equal(t, MaxRouteDelay, Sync{Period: time.Hour}.RouteDelay())
}
