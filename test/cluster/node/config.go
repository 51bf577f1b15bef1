//go:build linux

package main

import (
	"context"
	"embed"
	"os"
	"os/exec"
	"strings"

	"ready.io/readygate/test/cluster/internal/layout"
)

const (
	etc          = "/run/cluster/"
	nodeIP       = "10.244.0.1"
	podRange     = "10.244.0.0/16"
	serviceRange = "10.96.0.0/16"
	apiServiceIP = "10.96.0.1"
)

//go:embed etc
var configs embed.FS

// alphaGate turns on fileKeyRef in the one release that has it, but not by default. It is empty for any other.
func alphaGate(ctx context.Context) (string, error) {
	version, err := exec.CommandContext(ctx, "kube-apiserver", "--version").Output()
	if err != nil || !strings.Contains(string(version), " v1.34.") {
		return "", err
	}
	return "EnvFiles", nil
}

func writeConfigs(snapshotter, gate string) error {
	values := map[string]string{
		"ETC": etc, "NODE_IP": nodeIP, "POD_RANGE": podRange, "PAUSE_IMAGE": layout.PauseImage, "SNAPSHOTTER": snapshotter,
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

func daemonFlags(apiServerFlags []string) map[string][]string {
	const kubeconfig = "--kubeconfig=" + etc + "kubeconfig"
	controller := func(flags ...string) []string {
		return append(flags, kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=2000")
	}
	return map[string][]string{
		"etcd": {"--data-dir=/var/lib/etcd", "--heartbeat-interval=20", "--election-timeout=100", "--quota-backend-bytes=8000000000"},
		"kube-apiserver": append([]string{
			"--etcd-servers=http://127.0.0.1:2379",
			"--advertise-address=" + nodeIP,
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
		}, apiServerFlags...),
		"kube-controller-manager": controller(
			"--service-account-private-key-file="+etc+"tokens.key",
			"--root-ca-file="+etc+"ca.crt",
			"--flex-volume-plugin-dir=/var/lib/flex",
			// A busy machine, or a kubelet that a test has stopped, is not a lost node.
			"--node-monitor-grace-period=10m",
		),
		"kube-scheduler": controller(),
		"containerd":     {"--config=" + etc + "containerd.toml"},
		"kubelet":        {kubeconfig, "--config=" + etc + "kubelet.yaml", "--node-ip=" + nodeIP},
		"kube-proxy": {
			kubeconfig, "--proxy-mode=nftables", "--feature-gates=NFTablesProxyMode=true", "--cluster-cidr=" + podRange, "--masquerade-all",
			// Zero leaves the host's settings alone.
			"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0", "--oom-score-adj=0",
		},
		"coredns": {"-conf", etc + "Corefile"},
	}
}
