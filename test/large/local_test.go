//go:build faults && linux

package large

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

// localServiceHoldsEachPodForItsOwnNode has an agent on each node, as a log collector is, of which the slow node's comes late.
func localServiceHoldsEachPodForItsOwnNode(t *testing.T, c clients) {
	x, fast, slow := env.Test(t), env.Cluster.Node, env.Cluster.Second
	agent := func(node *cluster.Node) *corev1.Pod {
		pod := on(node, env.Pod("agent", nil, "serve"))
		pod.Name += "-" + node.Name
		return pod
	}
	service := fixture.Service("agent")
	service.Spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal)
	service.Spec.Ports = []corev1.ServicePort{{Port: 8080}}
	x.Create(service, agent(fast))
	dial := []string{"dial-once", service.Spec.ClusterIP + ":8080"}
	x.Create(on(fast, env.Pod("near", fixture.Requires("service:agent", "init"), dial...)),
		on(slow, env.Pod("far", fixture.Requires("service:agent", "init"), dial...)))

	x.AwaitPod("near", fixture.SucceededFirstTime)
	x.AwaitPod("far", fixture.Held("[NoLocalEndpoint]"))
	require.ErrorIs(t, c.far.try(t.Context(), action{Args: dial}), errAttempt, "a client that does not wait")

	x.Create(agent(slow))
	x.AwaitPod("far", fixture.SucceededFirstTime)
}
