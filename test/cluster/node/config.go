//go:build linux

package main

import (
	"context"
	"embed"
	"os"
	"slices"
	"strings"

	"ready.io/readygate/test/cluster/internal/layout"
)

const (
	etc          = "/run/cluster/"
	serviceRange = "10.96.0.0/16"
	apiServiceIP = "10.96.0.1"
	etcdAddress  = "127.0.0.1:2379"
)

// etcdRelayAddress is where the second node's API server finds etcd.
var etcdRelayAddress = layout.First.IP + ":2381"

//go:embed etc
var configs embed.FS

// featureGates are those that a release has, but not on by default. Later releases refuse the names of gates that have gone.
type featureGates struct{ alpha, proxy string }

func gatesOfRelease(ctx context.Context, procs *supervisor) (featureGates, error) {
	version, err := procs.output(ctx, "kube-apiserver", "--version")
	switch {
	case strings.Contains(string(version), " v1.34."):
		return featureGates{alpha: "EnvFiles"}, err // for fileKeyRef
	case strings.Contains(string(version), " v1.30."):
		return featureGates{proxy: "NFTablesProxyMode"}, err
	}
	return featureGates{}, err
}

// enabling returns the flags with one more for the gate, unless it is empty.
func enabling(gate string, flags ...string) []string {
	if gate == "" {
		return flags
	}
	return slices.Concat(flags, []string{"--feature-gates=" + gate + "=true"})
}

func writeConfigs(n layout.Node, snapshotter, gate string) error {
	if err := os.MkdirAll(etc, 0o755); err != nil {
		return err
	}
	values := map[string]string{
		"ETC": etc, "FIRST_NODE_IP": layout.First.IP, "POD_RANGE": n.PodRange, "PAUSE_IMAGE": layout.PauseImage, "SNAPSHOTTER": snapshotter,
	}
	if gate != "" {
		values["ALPHA_GATES"] = gate + ": true"
	}
	entries, err := configs.ReadDir("etc")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		template, err := configs.ReadFile("etc/" + entry.Name())
		if err != nil {
			return err
		}
		text := os.Expand(string(template), func(name string) string { return values[name] })
		if err := os.WriteFile(etc+entry.Name(), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func daemonFlags(n layout.Node, gates featureGates, apiServerFlags []string) map[string][]string {
	etcd := etcdAddress
	if n == layout.Second {
		etcd = etcdRelayAddress
	}
	const kubeconfig = "--kubeconfig=" + etc + "kubeconfig"
	controller := func(flags ...string) []string {
		return append(flags, kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000")
	}
	return map[string][]string{
		"etcd": {"--data-dir=/var/lib/etcd", "--heartbeat-interval=20", "--election-timeout=100", "--quota-backend-bytes=8000000000"},
		"kube-apiserver": append([]string{
			"--etcd-servers=http://" + etcd,
			"--advertise-address=" + n.IP,
			"--service-cluster-ip-range=" + serviceRange,
			"--authorization-mode=Node,RBAC",
			"--allow-privileged",
			"--client-ca-file=" + etc + "ca.crt",
			"--tls-cert-file=" + etc + "serving.crt",
			"--tls-private-key-file=" + etc + "serving.key",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + etc + "tokens.crt",
			"--service-account-signing-key-file=" + etc + "tokens.key",
			"--kubelet-preferred-address-types=InternalIP",
			"--kubelet-client-certificate=" + etc + "admin.crt",
			"--kubelet-client-key=" + etc + "admin.key",
			"--proxy-client-cert-file=" + etc + "front-proxy.crt",
			"--proxy-client-key-file=" + etc + "front-proxy.key",
			"--requestheader-client-ca-file=" + etc + "ca.crt",
			"--requestheader-allowed-names=front-proxy",
			"--requestheader-username-headers=X-Remote-User",
			"--requestheader-group-headers=X-Remote-Group",
			"--requestheader-extra-headers-prefix=X-Remote-Extra-",
			// Without these an open watch holds up a stop for a minute.
			"--shutdown-watch-termination-grace-period=1s",
			"--shutdown-send-retry-after",
		}, enabling(gates.alpha, apiServerFlags...)...),
		"kube-controller-manager": controller(
			"--service-account-private-key-file="+etc+"tokens.key",
			"--root-ca-file="+etc+"ca.crt",
			"--flex-volume-plugin-dir=/var/lib/flex",
			// A busy machine, or a kubelet that a test has stopped, is not a lost node.
			"--node-monitor-grace-period=10m",
		),
		"kube-scheduler": controller(),
		"containerd":     {"--config=" + etc + "containerd.toml"},
		"kubelet":        {kubeconfig, "--config=" + etc + "kubelet.yaml", "--node-ip=" + n.IP},
		"kube-proxy": enabling(gates.proxy,
			kubeconfig, "--proxy-mode=nftables", "--cluster-cidr="+n.PodRange, "--masquerade-all",
			// Zero leaves the host's settings alone.
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0", "--oom-score-adj=0",
		),
		"coredns": {"-conf", etc + "Corefile"},
	}
}
