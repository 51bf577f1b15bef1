package gates_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/pkg/gates"
)

const orFail = "deployment:x on-failure=fail"

// stalledDeployment was applied an hour ago, and passed its deadline of ten minutes long since.
func (w *world) stalledDeployment() object {
	w.Helper()
	d := w.create("apps/v1 Deployment x", "spec: {replicas: 2, %s}", podTemplate)
	w.replicas(d, 3, 1, 2)
	w.status(d, "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded, lastUpdateTime: '%s'}]", ago(50*time.Minute))
	w.backdate(d, time.Hour)
	w.blocked(gates.Failed, orFail, "RolloutStalled")
	return d
}

func TestAnEarlierStallDoesNotCountAfterARollback(t *testing.T) {
	w := newWorld(t)
	d := w.stalledDeployment()
	w.patch(d, "metadata: {labels: {team: a}}")
	w.after(10*time.Second).blocked(gates.Failed, orFail, "RolloutStalled")

	w.patch(d, "spec: {template: {spec: {containers: [{name: app, image: good}]}}}")
	w.replicas(d, 3, 2, 2)
	w.held(orFail, "RolloutInProgress")
	w.after(9*time.Minute).held(orFail, "RolloutInProgress")
	w.after(11*time.Minute).blocked(gates.Failed, orFail, "RolloutStalled")
	w.replicas(d, 2, 2, 2)
	w.released(orFail)
}

func TestAnEarlierStallDoesNotCountJustAfterScaling(t *testing.T) {
	w := newWorld(t)
	d := w.stalledDeployment()
	scale := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 1}}`))
	require.NoError(t, server.Client.SubResource("scale").Patch(t.Context(), d.DeepCopy(), scale))
	scaled := time.Now()
	w.status(d, "observedGeneration: 2")
	w.at(scaled).held(orFail, "RolloutInProgress")
	w.after(10*time.Second).blocked(gates.Failed, orFail, "RolloutStalled")
}

func TestWhatAnEarlierTemplateLeftIsNotHeldAgainstThisOne(t *testing.T) {
	w := newWorld(t)
	w.status(w.workload("Deployment", "x", ""), "%s, conditions: [{type: ReplicaFailure, status: 'True', message: exceeded quota}]", oneReplicaDown)
	assert.NotContains(t, w.held("deployment:x", "ReplicasUnavailable").Message, "quota")

	pod := w.pod("x-0", "app: x, controller-revision-hash: x-bad")
	setImage := func(image string) {
		patch := client.RawPatch(types.StrategicMergePatchType, w.json("spec: {containers: [{name: app, image: '%s'}]}", image))
		require.NoError(t, server.Client.Patch(t.Context(), pod, patch))
	}
	setImage("app:")
	w.status(pod, `containerStatuses: [{name: app, image: 'app:', imageID: '', ready: false, restartCount: 0,
		state: {waiting: {reason: InvalidImageName, message: 'Failed to apply default image tag "app:": invalid reference format'}}}]`)
	result := w.checkSet(pod)
	assert.Equal(t, gates.Failed, result.State)
	assert.Contains(t, result.Message, "invalid image name")

	set := w.workload("StatefulSet", "x", "")
	w.status(set, "observedGeneration: 1, replicas: 1, updateRevision: x-good")
	assert.Contains(t, w.held("statefulset:x on-failure=fail", "RolloutInProgress").Hint, "delete pods x-0")
	w.status(set, "updateRevision: x-bad")
	assert.NotContains(t, w.held("statefulset:x", "RolloutInProgress").Hint, "delete")

	setImage("app")
	assert.Equal(t, gates.Waiting, w.checkSet(pod).State)
}
