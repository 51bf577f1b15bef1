//go:build faults && linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/test/fixture"
)

// The migration is held by a ConfigMap of its version's name, so that a test decides when it runs.
const shopTemplates = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata:
      labels: {app: shop, version: {{ .Values.version }} }
      annotations: {ready.io/requires: job:migrate image=same once=true}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: {{ quote .Values.image }}, args: {{ toJson .Values.serve }} }]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {%s}}
spec:
  %s
  template:
    metadata:
      labels: {app: migrate}
      annotations: {ready.io/requires: "configmap:{{ .Values.version }}", ready.io/mode: scheduling}
    spec:
      restartPolicy: Never
      containers: [{name: app, image: {{ quote .Values.image }}, args: {{ toJson .Values.migrate }} }]
`

type shop struct {
	*fixture.Test
	t     *testing.T
	chart string
}

func newShop(t *testing.T, annotations, spec string) shop {
	s := shop{env.Test(t), t, t.TempDir()}
	require.NoError(t, os.CopyFS(s.chart, fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/shop.yaml": {Data: fmt.Appendf(nil, shopTemplates, annotations, spec)},
	}))
	return s
}

func (s shop) helm(args ...string) error {
	_, err := env.Run(s.t.Context(), "helm", append(args, "--namespace", s.Namespace.Name)...)
	return err
}

// deploy returns once the version's pod is held. The function lets its migration run, and waits for Helm, which waits for a hook.
func (s shop) deploy(version string) (migrate func()) {
	values := map[string][]string{
		"v1": {"--set=image=" + env.WorkloadImage, "--set-json", `serve=["serve"],migrate=[]`},
		"v2": {"--set=image=" + images.Registry + "/busybox:1", "--set-json", `serve=["-c","sleep 3600"],migrate=["-c","sleep 3"]`},
	}
	ended := make(chan error, 1)
	go func() {
		ended <- s.helm(slices.Concat([]string{"upgrade", "--install", "shop", s.chart, "--set=version=" + version, "--timeout=2m"}, values[version])...)
	}()
	s.AwaitPod(s.podsOf(version, 1)[0].Name, fixture.Held("job:migrate", "itself waits for configmap:"+version))
	return func() {
		s.Create(fixture.ConfigMap(version))
		require.NoError(s.t, <-ended)
	}
}

func (s shop) podsOf(version string, count int) (pods []corev1.Pod) {
	s.Await(fmt.Sprint(count, " pods of ", version), func(ctx context.Context) error {
		list, err := env.Clientset.CoreV1().Pods(s.Namespace.Name).List(ctx, metav1.ListOptions{LabelSelector: "app=shop,version=" + version})
		pods = slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
		if len(pods) != count {
			return errors.Join(err, fmt.Errorf("there are %d", len(pods)))
		}
		return err
	})
	return pods
}

func (s shop) rolledOut() { s.Kubectl("ready", "wait", "deployment:shop", "--timeout=2m") }

func TestAnAppWaitsForItsOwnMigrationAndIsNeverStranded(t *testing.T) {
	withChart(t)
	const hook = `helm.sh/hook: "post-install,post-upgrade"`
	for name, job := range map[string][2]string{
		"a hook that is deleted":     {hook + `, helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"`, ""},
		"a hook that is left behind": {hook, ""},
		"a TTL of 0":                 {"", "ttlSecondsAfterFinished: 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t, job[0], job[1])
			s.deploy("v1")()
			s.rolledOut()
			s.Kubectl("delete", "configmap", "v1") // so no later run of its migration can finish
			if job[1] != "" {
				s.Kubectl("ready", "wait", "absent:jobs/migrate")
			}

			migrate := s.deploy("v2")
			evicted := s.podsOf("v1", 1)[0]
			require.NoError(t, env.Clientset.CoreV1().Pods(evicted.Namespace).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: evicted.Name}}))
			successor := s.AwaitPod(s.podsOf("v1", 1)[0].Name, fixture.InPhase(corev1.PodRunning))
			assert.Contains(t, s.Kubectl("ready", "status", successor.Name), "remembered since")
			s.AwaitPod(s.podsOf("v2", 1)[0].Name, fixture.Held())
			migrate()
			s.rolledOut()
			if job[1] != "" {
				s.Kubectl("ready", "wait", "absent:jobs/migrate")
			}

			s.Kubectl("scale", "deployment/shop", "--replicas=2")
			s.rolledOut()
			s.Kubectl("rollout", "restart", "deployment/shop")
			s.rolledOut()
			require.NoError(t, s.helm("rollback", "shop"))
			s.rolledOut()
			s.podsOf("v2", 0)

			s.Kubectl("delete", "configmap", "v2")
			require.NoError(t, s.helm("uninstall", "shop"))
			s.Kubectl("ready", "wait", "absent:readyrecords/*", "absent:pods/* selector=app=shop")
			s.deploy("v2")()
			s.rolledOut()
		})
	}
}

func TestAMigrationThatVanishesWhileThereIsNoLeaderStillCounts(t *testing.T) {
	withChart(t)
	s := newShop(t, "", "ttlSecondsAfterFinished: 0")
	s.deploy("v2")()
	leader := awaitReplicas(t, 2)[0]
	s.AwaitPod(s.AwaitPodOf("migrate"), func(p *corev1.Pod) error {
		if len(p.Spec.SchedulingGates) > 0 {
			return errors.New("it is still held")
		}
		return nil
	})
	require.NoError(t, env.Cluster.Signal(t.Context(), &leader, "injector", syscall.SIGKILL))
	s.Kubectl("ready", "wait", "absent:jobs/migrate")
	s.rolledOut()
	assert.Contains(t, s.Kubectl("get", "readyrecords"), "job:migrate image=same once=true")
}
