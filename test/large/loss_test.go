//go:build faults && linux

package large

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/fixture"
)

// The node takes an API server with it, and stays Ready throughout, so nothing here rests on the node controller.
func TestReleasesResumeAfterTheLeadersNodeIsLost(t *testing.T) {
	t.Parallel() // which makes it the last test, as the node does not come back
	leadFromSecondNode(t)
	x, survivor := env.Test(t), env.Cluster.Node
	x.Create(fixture.Role("reader", fixture.Rules("", "configmaps", "list")))
	for _, mode := range fixture.Modes {
		x.Create(on(survivor, env.Pod("soon-"+mode, fixture.Requires("rbac:default", mode))),
			on(survivor, env.Pod("later-"+mode, fixture.Requires("configmap:later", mode))))
	}
	for _, mode := range fixture.Modes {
		x.AwaitPod("soon-"+mode, fixture.Held("[NoBinding]"))
		x.AwaitPod("later-"+mode, fixture.Held("[NotFound]"))
	}

	lost := time.Now()
	require.NoError(t, env.Cluster.LoseSecondNode(t.Context()))
	x.Await("the other API server", func(ctx context.Context) error { return x.Namespace.Get(ctx, "default", &corev1.ServiceAccount{}) })
	x.Create(fixture.Binding("default", "Role", "reader"))

	for _, mode := range fixture.Modes {
		x.AwaitPod("soon-"+mode, isReleased)
		t.Logf("%s mode: released %.1f s after the loss", mode, time.Since(lost).Seconds())
	}
	for _, mode := range fixture.Modes {
		x.AwaitPod("soon-"+mode, fixture.SucceededFirstTime)
		x.AwaitPod("later-"+mode, fixture.Held("[NotFound]"))
	}

	x.Create(fixture.Job(on(survivor, env.Pod("new", fixture.Requires("configmap:later", "init"))), corev1.RestartPolicyNever))
	newPod := x.AwaitPodOf("new")
	t.Logf("a new pod was admitted %.1f s after the loss", time.Since(lost).Seconds())
	x.AwaitPod(newPod, fixture.Held("[NotFound]"))
	x.Create(fixture.ConfigMap("later"))
	for _, name := range []string{"later-init", "later-scheduling", newPod} {
		x.AwaitPod(name, fixture.SucceededFirstTime)
	}
}

func isReleased(pod *corev1.Pod) error {
	if condition := fixture.Condition(pod); condition.Status != corev1.ConditionTrue {
		return fmt.Errorf("the condition is %+v", condition)
	}
	return nil
}

// leadFromSecondNode leaves the placing of the replicas to the chart's defaults, and wants them apart.
func leadFromSecondNode(t *testing.T) {
	const inRelease = "--namespace=" + fixture.ReleaseNamespace
	kubectl(t, "uncordon", env.Cluster.Second.Name)
	require.NoError(t, env.Install(t.Context()))
	replicas := awaitReplicas(t)
	if replicas[0].Spec.NodeName == replicas[1].Spec.NodeName {
		kubectl(t, "delete", "pod", replicas[1].Name, inRelease)
		replicas = awaitReplicas(t)
	}
	if replicas[0].Spec.NodeName != env.Cluster.Second.Name {
		kubectl(t, "delete", "pod", replicas[0].Name, inRelease)
		replicas = awaitReplicas(t)
	}
	require.Equal(t, []string{env.Cluster.Second.Name, env.Cluster.Name}, []string{replicas[0].Spec.NodeName, replicas[1].Spec.NodeName})
}

func awaitReplicas(t *testing.T) []corev1.Pod {
	t.Helper()
	replicas, err := env.AwaitReplicas(t.Context(), 2)
	require.NoError(t, err)
	return replicas
}
