package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
)

func (w *world) replicas(o object, existing, updated, available int) {
	w.Helper()
	w.status(o, "observedGeneration: %d, replicas: %d, updatedReplicas: %d, readyReplicas: %d, availableReplicas: %[4]d",
		o.GetGeneration(), existing, updated, available)
}

func TestDeploymentRollout(t *testing.T) {
	w := newWorld(t)
	d := w.create("apps/v1 Deployment x", "spec: {replicas: 2, %s}", podTemplate)
	w.replicas(d, 2, 2, 1)
	w.held("deployment:x", "ReplicasUnavailable", "1 of 2")
	w.held("deployment:x min=2", "ReplicasUnavailable")
	w.held("deployment:x min=3", "TooFewReplicas")
	w.released("deployment:x min=1")
	w.replicas(d, 2, 2, 2)
	w.released("deployment:x")

	w.patch(d, "spec: {paused: true, template: {metadata: {annotations: {new: version}}}}")
	w.held("deployment:x", "StaleStatus", "generation 1, not 2")
	w.held("deployment:x min=1", "StaleStatus")
	w.replicas(d, 2, 0, 2)
	w.held("deployment:x", "RolloutPaused")
	w.patch(d, "spec: {paused: false}")
	w.replicas(d, 3, 1, 2)
	w.held("deployment:x", "RolloutInProgress", "updated 1 of 2")
	w.released("deployment:x min=2")
	w.replicas(d, 3, 2, 2)
	w.held("deployment:x", "RolloutInProgress", "still has 3")
	w.status(d, "conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]")
	w.held("deployment:x", "RolloutStalled")
	w.replicas(d, 2, 2, 2)
	w.released("deployment:x")

	w.patch(d, "spec: {replicas: 0}")
	w.replicas(d, 2, 2, 2)
	w.held("deployment:x min=1", "ScaledToZero")
	w.replicas(d, 0, 0, 0)
	w.held("deployment:x", "ScaledToZero")
}

func TestStatefulSetUpdateStrategies(t *testing.T) {
	w := newWorld(t)
	s := w.create("apps/v1 StatefulSet x", "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}, %s}", podTemplate)
	w.replicas(s, 3, 0, 3)
	w.held("statefulset:x", "RolloutInProgress", "0 of 1")
	w.replicas(s, 3, 1, 2)
	w.held("statefulset:x", "ReplicasUnavailable")
	w.replicas(s, 3, 1, 3)
	w.released("statefulset:x")

	w.patch(s, "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}")
	w.replicas(s, 3, 1, 3)
	w.held("statefulset:x", "ManualUpdatePending")
	w.released("statefulset:x min=3")
	w.replicas(s, 3, 3, 3)
	w.released("statefulset:x")
}

func TestDaemonSetRollout(t *testing.T) {
	w := newWorld(t)
	d := w.create("apps/v1 DaemonSet x", "spec: {%s}", podTemplate)
	w.status(d, "observedGeneration: 1")
	w.held("daemonset:x", "NoEligibleNodes")
	w.status(d, "desiredNumberScheduled: 2, currentNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 1")
	w.held("daemonset:x", "RolloutInProgress")
	w.released("daemonset:x min=1")
	w.status(d, "updatedNumberScheduled: 2")
	w.held("daemonset:x", "ReplicasUnavailable")
	w.status(d, "numberAvailable: 2")
	w.released("daemonset:x")
}

func TestDaemonSetOnTheSameNode(t *testing.T) {
	w := newWorld(t)
	const here = "daemonset:x node=same"
	d := w.create("apps/v1 DaemonSet x", "spec: {%s}", podTemplate)
	w.status(d, "observedGeneration: 1, desiredNumberScheduled: 2")
	w.readyPodOf(d, "elsewhere", "node-2")
	w.status(w.ownedPod("impostor", "node-1", "DaemonSet", "another"), isReady)
	w.held(here, "NoPodOnNode", "node-1")
	own := w.ownedPod("own", "node-1", "DaemonSet", d.GetUID())
	w.held(here, "PodNotReady")
	w.status(own, isReady)
	w.released(here)
	w.terminate(own)
	w.held(here, "PodNotReady")

	w.waiter.Node = ""
	w.held(here, "NotScheduled")
}

func TestPodSelector(t *testing.T) {
	w := newWorld(t)
	w.waiter.Labels = map[string]string{"app": "db"}
	w.status(w.pod("unrelated", "app: web"), isReady)
	w.held("pod:app=db", "NoMatch")
	w.pod("waiter", "app: db")
	w.held("pod:app=db min=all", "NoMatch")

	one, two := w.pod("one", "app: db"), w.pod("two", "app: db")
	w.held("pod:app=db", "TooFewPodsReady")
	w.status(one, isReady)
	w.released("pod:app=db")
	w.held("pod:app=db min=2", "TooFewPodsReady")
	w.held("pod:app=db min=all", "TooFewPodsReady", "1 of 3 matching pods are Ready")
	w.status(two, isReady)
	w.released("pod:app=db min=2")
	w.released("pod:app=db min=all")

	evicted := w.pod("evicted", "app: db")
	w.status(evicted, "phase: Failed, "+isReady)
	w.held("pod:evicted", "PodFinished")
	w.held("pod:app=db min=all", "TooFewPodsReady")
	w.patch(evicted, "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: x, uid: x, controller: true}]}")
	w.released("pod:app=db min=all")

	w.terminate(two)
	w.held("pod:app=db min=2", "TooFewPodsReady")
}

func TestJobCompletesOnItsThirdTry(t *testing.T) {
	w := newWorld(t)
	assert.Contains(t, w.held("job:x", "NotFound").Hint, "Create it.")
	job := w.job("x", "", "suspend: true, completions: 3")
	w.held("job:x", "JobSuspended")
	w.patch(job, "spec: {suspend: false}")
	w.held("job:x", "JobNotStarted")
	w.status(job, "active: 1, succeeded: 1, failed: 2")
	w.held("job:x on-failure=fail", "JobIncomplete", "1 of 3 completions")
	w.status(job, "succeeded: 3, "+jobSucceeded)
	assert.Empty(t, w.released("job:x on-failure=fail").Notes)
}

func TestJobFailure(t *testing.T) {
	w := newWorld(t)
	job := w.job("x", "", "")
	w.status(job, jobFailed)
	assert.NotContains(t, w.held("job:x", "JobFailed", "BackoffLimitExceeded").Message, "private words")
	w.fromCommandLine().held("job:x", "JobFailed", "private words")
	w.blocked(gates.Failed, "job:x on-failure=fail", "JobFailed")
	assert.Equal(t, "JobFailed", w.released("job:x on-failure=start").Notes[0].Reason)

	w.remove(job)
	w.held("job:x", "NotFound")
	w.status(w.job("x", "", ""), jobSucceeded)
	w.released("job:x")
}

func TestJobSelectorWantsEveryMatch(t *testing.T) {
	w := newWorld(t)
	w.held("job:step=migrate", "NoMatch")
	w.status(w.job("a", "labels: {step: migrate}", ""), jobSucceeded)
	b := w.job("b", "labels: {step: migrate}", "")
	w.held("job:step=migrate", "JobNotStarted", "Job $NS/b")
	w.status(b, jobSucceeded)
	w.released("job:step=migrate")

	w.job("c", "labels: {step: migrate}", "")
	w.status(w.job("d", "labels: {step: migrate}", ""), jobFailed)
	w.blocked(gates.Failed, "job:step=migrate on-failure=fail", "JobFailed", "Job $NS/d", "Job $NS/c")
}
