//go:build faults && linux

package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

// What the last release stored outlives it: pods with its gate, ReadyRecords and ReadyPolicies.
func TestUpgradeFromTheLastRelease(t *testing.T) {
	withOwnInstall(t)
	current, err := images.Version()
	require.NoError(t, err)
	released, err := env.InstallReleased(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, current, released)
	awaitVersion(t, released)

	x := env.Test(t)
	x.Create(env.Pod("backend", nil, "serve"))
	oldPods := holdBatch(t, x, "old", released)
	assertRecordCounts := recordAMigration(t)
	assertPolicyGates := applyAPolicy(t)
	// These pods arrive all along, also while replicas of both versions admit them.
	f := startTraffic(t)

	// The hardest form: it renders the new templates without the defaults of any value that the release lacked.
	helm(t, "upgrade", "--reuse-values")
	f.changeDependencies()
	awaitVersion(t, current)
	kubectl(t, "get", "clusterreadypolicies")
	assert.NoError(t, f.finish())

	oldPods.release()
	holdBatch(t, x, "new", current).release()
	assertRecordCounts()
	assertPolicyGates()
}

// recordAMigration leaves an app whose Job has completed and gone. Replicas that start later know of it only by the record.
func recordAMigration(t *testing.T) (assertRecordCounts func()) {
	x := env.Test(t)
	app := func(name string) client.Object {
		return fixture.Deployment(env.Pod(name, fixture.Requires("job:migrate image=same once=true", "init"), "serve"))
	}
	x.Create(app("shop"))
	first := x.AwaitPodOf("shop")
	x.AwaitPod(first, fixture.Held("job:migrate"))
	x.Create(fixture.Job(env.Pod("migrate", nil), corev1.RestartPolicyNever))
	x.AwaitPod(first, fixture.InPhase(corev1.PodRunning))
	x.Kubectl("delete", "job", "migrate")
	require.Contains(t, x.Kubectl("get", "readyrecords"), "job:migrate")

	return func() {
		x.Kubectl("delete", "pod", first)
		successor := x.AwaitPodOf("shop")
		x.AwaitPod(successor, fixture.InPhase(corev1.PodRunning))
		assert.Contains(t, x.Kubectl("ready", "status", successor), "remembered since")

		x.Create(app("no-record"))
		x.AwaitPod(x.AwaitPodOf("no-record"), fixture.Held("job:migrate"))
	}
}

// applyAPolicy leaves a policy, and a pod that it holds.
func applyAPolicy(t *testing.T) (assertPolicyGates func()) {
	x := withPolicies(t)
	out, err := apply(x, t, readyPolicy("all", "", "podSelector: {}, requires: ['configmap:settings']"))
	require.NoError(t, err, out)
	held := fixture.Held("configmap:settings", "[NotFound]")
	x.Create(env.Pod("old", nil))
	x.AwaitPod("old", held)

	return func() {
		x.Create(env.Pod("new", nil))
		pods := []string{"old", "new"}
		for _, pod := range pods {
			x.AwaitPod(pod, held)
			assert.Contains(t, x.Kubectl("ready", "status", pod), "from ReadyPolicy all")
		}
		x.Create(fixture.ConfigMap("settings"))
		for _, pod := range pods {
			x.AwaitPod(pod, fixture.SucceededFirstTime)
		}
	}
}

// awaitVersion returns when both replicas report the version, and no other is left to admit or release a pod.
func awaitVersion(t *testing.T, version string) {
	t.Helper()
	kubectl(t, "rollout", "status", "deployment/readygate", inRelease, "--timeout="+fixture.Patience.String())
	await(t, "the old replicas to go", noneDraining)
	for _, replica := range awaitReplicas(t, 2) {
		awaitMetrics(t, &replica, map[string]float64{fmt.Sprintf("readygate_build_info{version=%q}", version): 1})
	}
}

// batch is four pods that wait for the ConfigMap of its name. One of each mode also dials the Service of that name.
type batch struct {
	*fixture.Test
	t               *testing.T
	name            string
	version         string
	plain, dialling []string
}

// holdBatch wants the pods to get the gate of the given version.
func holdBatch(t *testing.T, x *fixture.Test, name, version string) *batch {
	t.Helper()
	b := &batch{Test: x, t: t, name: name, version: version}
	for _, mode := range fixture.Modes {
		plain, dialling := name+"-"+mode, name+"-"+mode+"-tcp"
		x.Create(env.Pod(plain, fixture.Requires(b.configMap(), mode)), env.Pod(dialling, fixture.Requires(b.configMap()+", "+b.tcp(), mode)))
		b.plain, b.dialling = append(b.plain, plain), append(b.dialling, dialling)
	}
	b.awaitHeld()
	b.assertGateVersion(name + "-init")
	return b
}

func (b *batch) configMap() string { return "configmap:" + b.name }
func (b *batch) tcp() string       { return "tcp:" + b.name + ":80" }

func (b *batch) awaitHeld() {
	b.t.Helper()
	for _, pod := range slices.Concat(b.plain, b.dialling) {
		b.AwaitPod(pod, fixture.Held(b.configMap(), "[NotFound]"))
	}
}

func (b *batch) assertGateVersion(pod string) {
	b.t.Helper()
	assert.Contains(b.t, b.AwaitLog(pod, names.Container, "waiting"), "readygate "+b.version+":", pod)
}

// release mends the ConfigMap, which must not be enough for the pods that dial, and then the Service.
func (b *batch) release() {
	b.t.Helper()
	b.awaitHeld()
	b.mend(fixture.ConfigMap(b.name), b.plain)
	for _, pod := range b.dialling {
		b.AwaitPod(pod, fixture.Held("InPodChecks", b.tcp()))
		b.AwaitLog(pod, names.Container, "[NameNotFound]")
		b.assertGateVersion(pod)
	}
	service := fixture.Service(b.name)
	service.Spec.Selector["app"] = "backend"
	b.mend(service, b.dialling)
}

func (b *batch) mend(dependency client.Object, pods []string) {
	b.t.Helper()
	met := time.Now()
	b.Create(dependency)
	for _, pod := range pods {
		b.AwaitPod(pod, fixture.SucceededFirstTime)
		assertStartedAfter(b.t, b.Test, pod, met)
	}
}
