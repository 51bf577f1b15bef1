package requests_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

// Each waiter is the pod of another Job, so that each has something else to leave out.
func TestTheWaitersOnASetShareItsReads(t *testing.T) {
	const changes, many = 5, 300
	readsFor := func(t *testing.T, requirement string, waiters int) int {
		r, m := startInjector(t)
		server.Grant(t, "system:serviceaccounts:"+r.Namespace, r.Workloads, rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}})
		if requirement == "namespace:" {
			requirement += r.Workloads
		}
		migration := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: r.Workloads, Name: "migrate", Labels: map[string]string{"stage": "1"}}}
		migration.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: r.Pod(nil).Spec.Containers}
		require.NoError(t, server.Client.Create(t.Context(), migration))
		var pods []*corev1.Pod
		for i := range waiters {
			pod := r.Pod(fixture.Requires(requirement, "scheduling"))
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: fmt.Sprint("step-", i), UID: "any", Controller: new(true)}}
			require.NoError(t, server.Client.Create(t.Context(), pod))
			pods = append(pods, pod)
		}
		for _, pod := range pods {
			awaitPod(t, pod, fixture.Held("[JobNotStarted]"))
		}

		reads := "^GET /apis?/.*/(jobs|deployments|statefulsets|daemonsets|pods|[a-z]*webhookconfigurations|apiservices|customresourcedefinitions)$"
		before := m.count(reads)
		report := func(status string) {
			patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"startTime": "2020-01-01T00:00:00Z", `+status+`}}`))
			require.NoError(t, server.Client.Status().Patch(t.Context(), migration, patch))
		}
		for failures := range changes {
			lists := m.count("^GET .*/jobs$")
			report(fmt.Sprint(`"failed": `, failures+1))
			require.Eventually(t, func() bool { return m.count("^GET .*/jobs$") > lists }, release.Patience, release.Poll)
		}
		report(`"completionTime": "2020-01-01T00:01:00Z", "conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]`)
		for _, pod := range pods {
			awaitPod(t, pod, released)
		}
		return m.count(reads) - before
	}
	for _, requirement := range []string{"job:* selector=stage=1", "namespace:"} {
		var forOne, forMany int
		t.Run(requirement+" one", func(t *testing.T) { forOne = readsFor(t, requirement, 1) })
		t.Run(requirement+" many", func(t *testing.T) { forMany = readsFor(t, requirement, many) })
		t.Logf("%s costs %d reads for one waiter, and %d for %d", requirement, forOne, forMany, many)
		assert.Greater(t, forOne, changes)
		assert.LessOrEqual(t, forMany, 2*forOne, requirement)
	}
}
