package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
)

func TestAPodThatHasStartedBeforeDoesNotWaitForEver(t *testing.T) {
	x := withReadygate(t)
	// A shorter time-out stands for the two minutes. Under restartPolicy Always it does not let a new pod start.
	app := podOf(t, "app", "dns:peer", "{restartPolicy: Always, shareProcessNamespace: true, containers: [{image: "+cluster.BusyboxImage+"}]}", "-c", "sleep inf")
	app.Annotations[names.Timeout] = "15s"
	peer := fixture.Service("peer")
	x.Create(app)
	x.AwaitPod("app", fixture.Held("dns:peer"))
	x.Create(peer)
	x.AwaitPod("app", hasReason("Ready"))
	x.AwaitPod("app", fixture.InPhase(corev1.PodRunning))

	// As after a reboot, the kubelet builds a new sandbox once the pod's first process has gone.
	require.NoError(t, env.Client.Delete(t.Context(), peer))
	x.Await("the name to go", func(ctx context.Context) error {
		_, err := env.Run(ctx, "kubectl", "exec", "--namespace", x.Namespace.Name, "app", "--", "sh", "-c", "! nslookup peer."+x.Namespace.Name+".svc.cluster.local")
		return err
	})
	_, _ = env.Run(t.Context(), "kubectl", "exec", "--namespace", x.Namespace.Name, "app", "--", "kill", "1") // it ends this command too
	x.AwaitStatus("dns:peer [NameNotFound]")
	x.AwaitLog("app", names.Container, "because it has started before")
	x.AwaitPod("app", func(pod *corev1.Pod) error {
		if status := fixture.Status(pod, fixture.App); status.RestartCount == 0 || status.State.Running == nil {
			return errors.New("the app has not started again")
		}
		return nil
	})
}
