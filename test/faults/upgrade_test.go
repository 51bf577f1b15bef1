//go:build faults && linux

package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

// A pod keeps the gate that it was created with, so each version must serve the other's pods.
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
	oldUnderNew, oldThereAndBack := holdBatch(t, x, "old-under-new", released), holdBatch(t, x, "old-there-and-back", released)
	// These pods arrive all along, also while replicas of both versions admit them.
	f := startTraffic(t)

	helm(t, "upgrade")
	f.changeDependencies()
	awaitVersion(t, current)
	x.Kubectl("ready", "wait", "crd:readypolicies.ready.io", "crd:readyrecords.ready.io", "--timeout=10s")
	newUnderOld := holdBatch(t, x, "new-under-old", current)
	oldUnderNew.release()

	helm(t, "rollback")
	awaitVersion(t, released)
	newUnderOld.release()
	oldThereAndBack.release()

	// This form renders the new templates without the defaults of any value that the release lacked.
	helm(t, "upgrade", "--reuse-values")
	awaitVersion(t, current)
	assert.NoError(t, f.finish())

	// Even so there is an image with drivers, and the app stays out of reach.
	x.Create(env.Pod("driver", fixture.Requires("redis://absent", "init")))
	x.AwaitLog("driver", names.Container, "[NameNotFound]")
	assert.ErrorContains(t, x.Namespace.Create(t.Context(), env.Pod("command", fixture.Requires(`exec:"/workload"`, "init"))), "--reuse-values --set allowAppAccess=true")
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
