//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/fixture"
)

var outage = flag.Duration("outage", 0, "how long the injector is down, such as 5m; by default the test brings on such an outage's back-off in seconds")

// stall has a workload's controller fail so often that it would wait over five minutes before its next try.
// Each change of the workload brings one try, and each failure doubles the pause.
func stall(x *fixture.Test, kind string) {
	const failures = 17
	attempt := 0
	x.Await("the back-off of the "+kind, func(ctx context.Context) error {
		events, err := env.Clientset.CoreV1().Events(x.Namespace.Name).List(ctx, metav1.ListOptions{FieldSelector: "reason=FailedCreate,involvedObject.kind=" + kind})
		if err != nil {
			return err
		}
		failed := 0
		for _, event := range events.Items {
			failed += int(event.Count)
		}
		if failed >= failures {
			return nil
		}
		attempt++
		_, err = env.Run(ctx, "kubectl", "annotate", kind, "--all", "--overwrite", fmt.Sprint("attempt=", attempt), "--namespace", x.Namespace.Name)
		return errors.Join(err, fmt.Errorf("it has failed %d times", failed))
	})
}

func TestWorkloadsHaveTheirPodsSoonAfterAnOutage(t *testing.T) {
	withChart(t)
	x := env.Test(t)
	scale := func(replicas int) error {
		return tryShell(context.WithoutCancel(t.Context()), fmt.Sprintf("kubectl scale deployment/readygate --replicas=%d %s", replicas, inRelease))
	}
	pod := func(name string) *corev1.Pod {
		return env.Pod(name, fixture.Requires("configmap:settings", "init"), "serve")
	}
	admit := func(ctx context.Context) error {
		trial := pod("trial")
		trial.Namespace = x.Namespace.Name
		return env.Client.Create(ctx, trial, client.DryRunAll)
	}
	require.NoError(t, scale(0))
	t.Cleanup(func() { assert.NoError(t, scale(2)) })
	x.Await("the outage", func(ctx context.Context) error {
		if admit(ctx) == nil {
			return errors.New("pods are still admitted")
		}
		return noneDraining(ctx)
	})

	stateful, daemon := fixture.Deployment(pod("statefulset")), fixture.Deployment(pod("daemonset"))
	x.Create(fixture.Deployment(pod("deployment")), fixture.Job(pod("job"), corev1.RestartPolicyNever),
		&appsv1.StatefulSet{ObjectMeta: stateful.ObjectMeta, Spec: appsv1.StatefulSetSpec{Selector: stateful.Spec.Selector, Template: stateful.Spec.Template}},
		&appsv1.DaemonSet{ObjectMeta: daemon.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: daemon.Spec.Selector, Template: daemon.Spec.Template}})
	if *outage > 0 {
		time.Sleep(*outage)
	} else {
		for _, kind := range []string{"ReplicaSet", "StatefulSet", "DaemonSet"} {
			stall(x, kind)
		}
	}
	x.AwaitEvent("FailedCreate job", "pods.ready.io")
	_, err := env.Run(t.Context(), "kubectl", "ready", "doctor")
	assert.ErrorContains(t, err, "4 workloads")

	require.NoError(t, scale(2))
	x.Await("the recovery", admit)
	recovered := time.Now()
	for _, name := range []string{"deployment", "statefulset", "daemonset", "job"} {
		x.AwaitPodOf(name)
		t.Logf("the %s had its pod within %s of the recovery", name, time.Since(recovered).Round(100*time.Millisecond))
	}
	assert.NotContains(t, kubectl(t, "ready", "doctor", "--wait"), "workloads:")
}
