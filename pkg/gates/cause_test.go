package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
)

const oneReplicaDown = "observedGeneration: 1, replicas: 1, updatedReplicas: 1"

func TestABlockerNamesWhatIsWrongBeneathIt(t *testing.T) {
	container := func(state string) string {
		return "containerStatuses: [{name: app, image: app, imageID: '', ready: false, restartCount: 3, " + state + "}]"
	}
	for name, c := range map[string]struct{ status, cause string }{
		"pull":   {container("state: {waiting: {reason: ImagePullBackOff, message: private words}}"), "container app of pod x-1 cannot pull image registry.example.com/app"},
		"config": {container("state: {waiting: {reason: CreateContainerConfigError, message: private words}}"), "cannot be created: CreateContainerConfigError"},
		"crash": {container("state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled, message: private words}}"),
			"ended with exit code 137, OOMKilled"},
		"no node": {"conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: private words}]", "no node fits pod x-1"},
		"waits":   {"conditions: [{type: ready.io/DependenciesReady, status: 'False'}]", "pod x-1 itself waits for crd:a"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.status(w.workload("Deployment", "x", ""), oneReplicaDown)
			w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 80}]}")
			pod := w.pod("x-1", "app: x")
			w.patch(pod, `metadata: {annotations: {ready.io/verdict: "waiting\nwaiting  crd:a: private words [NotFound]"}}`)
			w.status(pod, "%s", c.status)
			for requirement, reason := range map[string]string{"deployment:x": "ReplicasUnavailable", "service:svc": "NoEndpoints", "pod:x-1": "PodNotReady"} {
				assert.NotContains(t, w.held(requirement, reason, c.cause).Message, "private words")
				w.fromCommandLine().held(requirement, reason, c.cause, "private words")
			}
			stranger := *w
			stranger.waiter.Namespace = "elsewhere"
			assert.NotContains(t, stranger.held("service:$NS/svc", "NoEndpoints").Message, "x-1")
		})
	}
}

func TestAWorkloadWithNoPodsSaysWhatRefusesThem(t *testing.T) {
	w := newWorld(t)
	const refusal = `'pods "x-1" is forbidden: exceeded quota: small'`
	w.status(w.workload("Deployment", "x", ""), "observedGeneration: 1, conditions: [{type: ReplicaFailure, status: 'True', message: %s}]", refusal)
	w.held("deployment:x", "RolloutInProgress", "a quota refuses its pods")

	set := w.workload("StatefulSet", "x", "")
	w.status(set, "observedGeneration: 1")
	w.create("v1 Event e", "type: Warning, reason: FailedCreate, message: %s, involvedObject: {kind: StatefulSet, namespace: $NS, name: x, uid: %s}", refusal, set.GetUID())
	w.fromCommandLine().held("statefulset:x", "RolloutInProgress", "StatefulSet x reports FailedCreate", "exceeded quota: small")
}

func TestGivingUpOnWhatWillNotMendItself(t *testing.T) {
	w := newWorld(t)
	deployment, pod := w.workload("Deployment", "x", ""), w.pod("x-1", "app: x")
	w.status(deployment, oneReplicaDown)
	w.held("deployment:x on-failure=fail", "ReplicasUnavailable")

	w.status(pod, "containerStatuses: [{name: app, image: app, imageID: '', ready: false, restartCount: 0, state: {waiting: {reason: InvalidImageName}}}]")
	w.held("deployment:x", "ReplicasUnavailable", "invalid image name")
	w.held("namespace:$NS on-failure=wait", "ReplicasUnavailable")
	w.blocked(gates.Failed, "deployment:* on-failure=fail", "ReplicasUnavailable")
	w.blocked(gates.Failed, "namespace:$NS", "ReplicasUnavailable")
	assert.True(t, w.released("deployment:x on-failure=start").Notes[0].Warning)

	w.patch(deployment, "spec: {template: {spec: {containers: [{name: app, image: mended}]}}}")
	w.status(deployment, "observedGeneration: 2")
	w.held("namespace:$NS", "ReplicasUnavailable")
	w.status(deployment, "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]")
	w.blocked(gates.Failed, "namespace:$NS", "RolloutStalled")
}

func TestANearMissGetsASuggestion(t *testing.T) {
	w := newWorld(t)
	w.create("v1 ConfigMap settings", "")
	w.job("migrate-v41", "", "")
	assert.Contains(t, w.held("configmap:setings", "NotFound").Hint, "Did you mean settings?")
	assert.Contains(t, w.held("job:migrte-v41", "NotFound").Hint, "Did you mean migrate-v41?")
	assert.NotContains(t, w.held("job:migrate-v42", "NotFound").Hint, "Did you mean")
}
