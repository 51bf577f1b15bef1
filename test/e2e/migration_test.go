package e2e

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/test/fixture"
)

func forEachMigration(t *testing.T, test func(t *testing.T, s *fixture.Shop)) {
	t.Parallel()
	for _, m := range fixture.Migrations {
		t.Run(m.Name, func(t *testing.T) { test(t, withReadygate(t).Shop(m)) })
	}
}

func TestMigrationIsWaitedForOnceInEachRelease(t *testing.T) {
	forEachMigration(t, func(t *testing.T, s *fixture.Shop) {
		s.Release("one")
		pods := s.AwaitRunning("one", 1)
		s.Kubectl("set", "env", "deployment/shop", "DEBUG=1")
		pods = s.AwaitRunning("one", 1, pods...)

		ended := s.Deploy("two", "true")
		s.AwaitHeld("two")
		require.NoError(t, env.Clientset.CoreV1().Pods(s.Namespace.Name).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pods[0].Name}}))
		s.AwaitRunning("one", 1, pods...)
		s.AwaitHeld("two")
		s.Resume()
		require.NoError(t, <-ended)
		pods = s.AwaitRunning("two", 1)
		s.AwaitNoJob()

		s.Kubectl("rollout", "restart", "deployment/shop")
		s.AwaitRunning("two", 1, pods...)
		// A rollback runs no hook. It creates the Job with a TTL again, which stays suspended.
		require.NoError(t, s.Helm("rollback", "shop"))
		s.AwaitRunning("one", 1)
		s.Kubectl("scale", "deployment/shop", "--replicas=2")
		s.AwaitRunning("one", 2)
	})
}

func TestMigrationThatFailsHoldsUntilItIsMendedAndAReinstallWaitsAgain(t *testing.T) {
	forEachMigration(t, func(t *testing.T, s *fixture.Shop) {
		s.Release("one")
		ended := s.Deploy("two", "false")
		s.AwaitHeld("two")
		s.Resume()
		if err := <-ended; s.Migration == fixture.WithTTL {
			require.NoError(t, err)
			s.AwaitNoJob()
		} else {
			require.Error(t, err)
		}
		if s.Migration != fixture.PreHook {
			s.AwaitPod(s.AwaitPods("two", 1)[0].Name, fixture.Held("[JobFailed]"))
		}
		s.Release("two")

		require.NoError(t, s.Helm("uninstall", "shop"))
		s.AwaitPods("two", 0)
		s.Release("two")
	})
}

func TestMigrationIsRememberedByAWorkloadThatIsCreatedAgain(t *testing.T) {
	forEachMigration(t, func(t *testing.T, s *fixture.Shop) {
		s.Release("one")
		pods := s.AwaitRunning("one", 1)
		var deployment appsv1.Deployment
		require.NoError(t, s.Namespace.Get(t.Context(), "shop", &deployment))
		s.Kubectl("delete", "deployment/shop", "--cascade=orphan")
		s.Create(asInABackup(deployment.DeepCopy()))
		s.Kubectl("wait", "readyrecords", "--all", "--for=jsonpath={.metadata.ownerReferences[0].name}=shop")
		s.Kubectl("delete", "pod", pods[0].Name, "--wait=false")
		s.AwaitRunning("one", 1, pods...)

		records := unstructured.UnstructuredList{}
		records.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ReadyRecordList"))
		require.NoError(t, env.Client.List(t.Context(), &records, client.InNamespace(s.Namespace.Name)))
		require.Len(t, records.Items, 1)
		restored := env.Test(t).Shop(s.Migration)
		restored.Create(asInABackup(&deployment))
		restored.AwaitPod(restored.AwaitPods("one", 1)[0].Name, fixture.Held("[NotFound]"))
		restored.Create(asInABackup(&records.Items[0]))
		restored.AwaitRunning("one", 1)
	})
}

// asInABackup strips an object as Velero does when it restores one.
func asInABackup(object client.Object) client.Object {
	object.SetNamespace("")
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
	return object
}

func TestMigrationThatHelmsWaitHoldsUpIsNamedAndCanBeAccepted(t *testing.T) {
	s := withReadygate(t).Shop(fixture.PostHook)
	ended := s.Deploy("one", "true", "--wait")
	held := fixture.Held("nothing tells whether it has run", "Helm's --wait makes a deadlock", "Run Helm without --wait")
	pod := s.AwaitPod(s.AwaitPods("one", 1)[0].Name, held)

	command := regexp.MustCompile(`kubectl .*annotate .*accept-job=\w+`).FindString(fixture.Condition(pod).Message)
	require.NotEmpty(t, command, fixture.Condition(pod).Message)
	require.NotContains(t, s.Kubectl(strings.Fields(command)[1:]...), "Warning")
	s.AwaitRunning("one", 1)
	s.Await("the hook", func(ctx context.Context) error { return s.Namespace.Get(ctx, "migrate", &batchv1.Job{}) })
	s.Resume()
	require.NoError(t, <-ended)

	s.Deploy("two", "true", "--wait")
	s.AwaitPod(s.AwaitPods("two", 1)[0].Name, fixture.Held("It is a post-upgrade hook, so Helm's --wait makes a deadlock", "Run Helm without --wait"))
}

func TestMigrationThatWentBeforeTheWorkloadCountsForOneInstallation(t *testing.T) {
	x := withReadygate(t)
	app := func() client.Object {
		return fixture.Deployment(env.Pod("shop", fixture.Requires("job:migrate", "init"), "serve"))
	}
	job := fixture.Job(env.Pod("migrate", nil), corev1.RestartPolicyNever)
	job.Spec.TTLSecondsAfterFinished = new(int32(0))
	x.Create(job)
	x.Kubectl("ready", "wait", "absent:jobs/migrate")
	x.Create(app())
	x.AwaitPod(x.AwaitPodOf("shop"), fixture.InPhase(corev1.PodRunning))

	x.Kubectl("delete", "deployment/shop", "--cascade=foreground")
	x.Create(app())
	x.AwaitPod(x.AwaitPodOf("shop"), fixture.Held("[JobOfEarlierInstall]"))
}
