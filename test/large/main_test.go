//go:build faults && linux

// Package large tests readygate on the built-in cluster's large shape: two nodes, each with a kubelet, a kube-proxy
// and an API server.
package large

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

var env *fixture.Env

func TestMain(m *testing.M) {
	if fixture.FromEnvironment().Context != "" {
		fmt.Fprintln(os.Stderr, "these tests slow and stop nodes, so they run only on a cluster of their own; unset CONTEXT")
		os.Exit(2)
	}
	os.Exit(fixture.MainWith(m, &env, 4, fixture.Options{Cluster: cluster.Options{Large: true}}))
}

func kubectl(t *testing.T, args ...string) {
	t.Helper()
	_, err := env.Run(t.Context(), "kubectl", args...)
	require.NoError(t, err)
}

// on ties a pod to a node, cordoned or not.
func on(node *cluster.Node, pod *corev1.Pod) *corev1.Pod {
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	pod.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}}
	return pod
}
