package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
)

func (w *world) ownedPod(name, node, ownerKind string, owner types.UID) object {
	w.Helper()
	return w.create("v1 Pod "+name, `metadata: {labels: {app: x}, ownerReferences: [{apiVersion: apps/v1, kind: %s, name: x,
		controller: true, uid: '%s'}]}, spec: {nodeName: %s, %s}`, ownerKind, owner, node, containers)
}

// readyPodOf creates a Ready pod that the controller of a workload would count.
func (w *world) readyPodOf(workload object, name, node string) object {
	w.Helper()
	kind, uid := workload.GetKind(), workload.GetUID()
	if kind == "Deployment" {
		kind, uid = "ReplicaSet", "of-a-replica-set"
	}
	pod := w.ownedPod(name, node, kind, uid)
	w.status(pod, isReady)
	return pod
}

func TestATerminatingPodNeitherServesNorBlocks(t *testing.T) {
	t.Parallel()
	for kind, status := range map[string]string{
		"Deployment": oneReplicaUp, "StatefulSet": oneReplicaUp,
		"DaemonSet": "observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1",
	} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			workload := w.create("apps/v1 "+kind+" x", "spec: {%s}", podTemplate)
			w.status(workload, "%s", status)
			w.readyPodOf(w.job("stranger", "", ""), "stranger", "node-1")
			old := w.readyPodOf(workload, "old", "node-1")
			w.released(kind + ":x")

			w.terminate(old)
			w.held(kind+":x", "ReplicasUnavailable", "1 being deleted")
			w.held(kind+":x min=1", "ReplicasUnavailable", "1 being deleted")
			successor := w.readyPodOf(workload, "new", "node-1")
			w.released(kind + ":x")
			w.released(kind + ":x min=1")

			w.status(successor, "conditions: [{type: Ready, status: 'False'}]")
			w.held(kind+":x", "ReplicasUnavailable")
		})
	}
}

func TestASurgingDaemonCountsOnce(t *testing.T) {
	w := newWorld(t)
	d := w.create("apps/v1 DaemonSet x", "spec: {%s}", podTemplate)
	w.status(d, "observedGeneration: 1, desiredNumberScheduled: 2, numberAvailable: 2")
	w.readyPodOf(d, "old", "node-1")
	w.readyPodOf(d, "surge", "node-1")
	w.terminate(w.readyPodOf(d, "leaving", "node-2"))
	w.held("daemonset:x min=2", "ReplicasUnavailable")
	w.readyPodOf(d, "new", "node-2")
	w.released("daemonset:x min=2")
}

func TestAWorkloadNeedsNoRightToListPods(t *testing.T) {
	w := newWorld(t)
	s := w.create("apps/v1 StatefulSet x", "spec: {%s}", podTemplate)
	w.create(rbacV1+"Role r", "rules: [{verbs: [get], apiGroups: [apps], resources: [statefulsets]}]")
	w.bind("RoleBinding b", "Role r", "{kind: User, name: $NS}")
	w.connect(server.As(w.ns))
	assert.Empty(t, w.fromCommandLine().settles("statefulset:x", "StaleStatus").Notes, "pods are read only when the status passes")

	w.status(s, oneReplicaUp)
	notes := w.fromCommandLine().released("statefulset:x").Notes
	require.Len(t, notes, 1)
	assert.Equal(t, "PodsNotChecked", notes[0].Reason)
}

func TestSelectorsPassOverWhatIsBeingDeleted(t *testing.T) {
	w := newWorld(t)
	oldPod, oldJob := w.pod("old", "app: db"), w.job("old", "labels: {app: db}", "")
	w.status(oldPod, isReady)
	w.status(oldJob, jobSucceeded)
	w.terminate(oldPod)
	w.terminate(oldJob)
	w.held("pod:app=db min=all", "NoMatch")
	w.fromCommandLine().held("job:app=db", "Terminating")

	pod, job := w.pod("new", "app: db"), w.job("new", "labels: {app: db}", "")
	w.held("pod:app=db min=all", "TooFewPodsReady", "0 of 1")
	w.held("job:app=db", "JobNotStarted")
	w.status(pod, isReady)
	w.status(job, jobSucceeded)
	w.released("pod:app=db min=all")
	w.released("job:app=db")
}
