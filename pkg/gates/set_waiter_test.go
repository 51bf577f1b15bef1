package gates_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
)

const cannotPull = "containerStatuses: [{name: app, image: app, imageID: '', ready: false, restartCount: 0, state: {waiting: {reason: ErrImagePull}}}]"

func TestWaitersDrawTheirOwnConclusionsFromTheSameFacts(t *testing.T) {
	w := newWorld(t)
	w.status(w.pod("crashed", ""), "phase: Failed")
	facts := w.facts("object:po/*")
	for requirement, state := range map[string]gates.State{"object:po/*": gates.Waiting, "object:po/* on-failure=fail": gates.Failed, "object:po/* on-failure=start": gates.Ready} {
		assert.Equal(t, state, query.Bind(parse(t, requirement), w.waiter, w.policy).Conclude(facts).State, requirement)
	}
}

func TestReplicasDoNotWaitForEachOther(t *testing.T) {
	w := newWorld(t)
	replicas := w.workload("StatefulSet", "x", "")
	w.controlledBy(replicas)
	w.ownedPod("waiter", "", "StatefulSet", replicas.GetUID())
	sibling := w.pod("sibling", "")
	w.status(w.pod("db", ""), isReady)
	for _, requirement := range []string{"pod:*", "object:po/*"} {
		w.patch(sibling, "metadata: {ownerReferences: null}")
		w.held(requirement, "PodNotReady", "1 of 2 objects not ready", "sibling")
		w.patch(sibling, "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: x, uid: %s, controller: true}]}", replicas.GetUID())
		w.released(requirement)
	}
	w.held("absent:pods/*", "StillExists", "2 of 2 objects")
}

func TestOnlyAPodIsTakenForTheWaitersOwn(t *testing.T) {
	w := newWorld(t)
	w.serve("poddefaults", "a", "Namespaced")
	w.create("a.$NS.example.com/v1 Backup waiter", "")
	w.released("object:poddefaults.a.$NS.example.com/* exists=true")
}

// operatorWithABadImage serves two hooks and a conversion through one Service.
func (w *world) operatorWithABadImage() (deployment object) {
	deployment = w.workload("Deployment", "x", "")
	w.status(deployment, oneReplicaDown)
	w.status(w.pod("x-1", "app: x"), cannotPull)
	w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 443}]}")
	w.webhook("Validating", hookAtService("a", newAuthority(w).bundle(), unusedRule))
	w.webhook("Mutating", hookAtService("b", "Cg==", unusedRule)) // the operator fills in its own caBundle
	w.widgetCRD(twoVersions + convertedBy(operator{ca: newAuthority(w)}))
	w.settles("crd:widgets.$NS.example.com", "ConversionWebhookNotReady")
	return deployment
}

func TestASetTellsEachCauseOnce(t *testing.T) {
	w := newWorld(t)
	w.operatorWithABadImage()
	w.status(w.job("unrelated", "", ""), "active: 1, startTime: '2020-01-01T00:00:00Z'")
	const cause = "cannot pull image registry.example.com/app; this holds up webhook:$NS type=mutating, webhook:$NS type=validating, crd:widgets.$NS"
	assert.NotContains(t, w.held("namespace:$NS", "ReplicasUnavailable", "5 of 5 objects not ready", cause, "job:$NS/unrelated").Message, "endpoints")

	var heldBy []string
	for _, child := range w.fromCommandLine().check("namespace:$NS").Children {
		heldBy = append(heldBy, child.HeldBy)
	}
	operator := w.expand("deployment:$NS/x")
	assert.Equal(t, []string{"", "", operator, operator, operator}, heldBy)
}

func TestASetLeavesOutWhatTheWaiterItselfServes(t *testing.T) {
	w := newWorld(t)
	w.operatorWithABadImage()
	database := w.create("apps/v1 StatefulSet db", "spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {%s}}}", containers)
	w.waiter.Owners = controlledBy("apps/v1", "ReplicaSet", "x-5d9")
	w.waiter.Labels = map[string]string{"app": "x", "pod-template-hash": "5d9"}
	w.held("namespace:$NS", "StaleStatus", "1 of 4 objects not ready")
	w.status(database, oneReplicaUp)
	assert.Contains(t, w.released("namespace:$NS").Notes[0].Message, "3 objects not waited for")
	w.held("webhook:$NS type=validating", "NoEndpoints")
}

func TestAJobWithTheLabelsOfAServerWaitsForItsHooks(t *testing.T) {
	w := newWorld(t)
	w.operatorWithABadImage()
	w.waiter.Owners, w.waiter.Labels = controlledBy("batch/v1", "Job", "seed"), map[string]string{"app": "x"}
	w.held("crd:widgets.$NS.example.com", "ConversionWebhookNotReady")
	assert.Contains(t, w.check("namespace:$NS").Message, "4 of 4 objects not ready")
	w.held("object:services/*", "AllIdle", "cannot work before this pod starts") // a Job may have a Service of its own
}

func TestASetLeavesOutTheWaitersOwnRollout(t *testing.T) {
	w := newWorld(t)
	w.create("apiextensions.k8s.io/v1 CustomResourceDefinition rollouts.argoproj.io",
		"spec: {group: argoproj.io, scope: Namespaced, names: {plural: rollouts, kind: Rollout}, %s}", servesV1)
	w.settles("crd:rollouts.argoproj.io", "")
	w.status(w.create("argoproj.io/v1 Rollout web", ""), "phase: Progressing")
	database := w.create("argoproj.io/v1 Rollout db", "")
	w.waiter.Owners, w.waiter.Labels = controlledBy("apps/v1", "ReplicaSet", "web-5d9"), map[string]string{"rollouts-pod-template-hash": "5d9"}
	w.held("object:rollouts.argoproj.io/*", "NoStatus", "1 of 1 object not ready")
	w.status(database, "phase: Healthy")
	w.released("object:rollouts.argoproj.io/*")
}

func TestAPodDoesNotWaitForTheHelmThatWaitsForIt(t *testing.T) {
	w := newWorld(t)
	chart := w.TempDir()
	require.NoError(t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":        {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/x.yaml":  {Data: []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {" + podTemplate + "}}")},
		"templates/db.yaml": {Data: []byte("{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {" + podTemplate + "}}")},
	}))
	helm, err := tools.Path("helm3")
	require.NoError(t, err)
	install := exec.CommandContext(t.Context(), helm, "install", "shop", chart, "--wait", "-n", w.ns, "--kubeconfig", server.Kubeconfig(t, server.Config))
	require.NoError(t, install.Start())
	t.Cleanup(func() { _ = install.Wait() })
	w.settles("statefulset:db", "StaleStatus")
	w.settles("deployment:x", "StaleStatus")

	stranger := w.after(time.Minute)
	w.waiter.Owners, w.waiter.Labels = controlledBy("apps/v1", "ReplicaSet", "x-5d9"), map[string]string{"pod-template-hash": "5d9"}
	w.after(-time.Minute).held("helm:shop", "ReleaseNotDeployed", "pending-install") // Helm may still be updating the others
	w.after(time.Minute).held("helm:shop", "StaleStatus", "1 of 1 object not ready: statefulset:$NS/db")
	database := &unstructured.Unstructured{}
	database.SetGroupVersionKind(gates.StatefulSets.GroupVersion().WithKind("StatefulSet"))
	database.SetNamespace(w.ns)
	database.SetName("db")
	w.status(database, oneReplicaUp)
	w.after(time.Minute).released("helm:shop")
	stranger.held("helm:shop", "ReleaseNotDeployed", "deployment:$NS/x")
}

func TestAnAnnotationComesBeforeTheRuleOfAnObjectsOwnKind(t *testing.T) {
	w := newWorld(t)
	deployment := w.workload("Deployment", "x", "metadata: {annotations: {ready.io/ready-when: 'status.readyReplicas >= 1'}}")
	w.status(deployment, "observedGeneration: 1, replicas: 3")
	w.held("object:deploy/x", "CELError")
	w.status(deployment, "readyReplicas: 1")
	w.released("object:deploy/x")
	w.released("namespace:$NS")
	assert.Equal(t, gates.Ready, w.checkSet(deployment).State)
	w.held("deployment:x", "RolloutInProgress")
}

// Nothing here has started. So a set holds for a waiter exactly if the search finds that it needs no pods but the waiter's own.
func TestTheDeadlockSearchAndTheSetsAgree(t *testing.T) {
	w := newWorld(t)
	w.status(w.create("apps/v1 StatefulSet up", "metadata: {labels: {up: 'yes'}}, spec: {%s}", podTemplate), oneReplicaUp)
	w.status(w.job("done", "labels: {up: 'yes'}", ""), jobSucceeded)
	w.status(w.workload("Deployment", "web", ""), oneReplicaDown)
	w.job("migrate", "labels: {step: migrate}", "")
	w.job("hook", "annotations: {helm.sh/hook: pre-install}", "")
	w.job("test", "annotations: {helm.sh/hook: test}", "")
	w.job("nightly-1", "ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: a, controller: true}]", "")
	w.pod("lone", "")
	w.status(w.pod("finished", ""), "phase: Succeeded")

	for _, requirement := range []string{"namespace:$NS", "deployment:*", "job:*", "job:* selector=step=migrate", "pod:*", "object:deploy/*", "object:jobs/* selector=!up"} {
		var needed, blocking []string
		for _, need := range deadlock.Needs(t.Context(), w.cluster, parse(t, w.expand(requirement)), w.ns) {
			require.True(t, need.UnlessOwn, "a set leaves out the waiter's own")
			if need.Name != "up" && need.Name != "done" {
				needed = append(needed, need.Name)
			}
		}
		for _, child := range w.fromCommandLine().check(requirement).Children {
			if child.State != gates.Ready {
				blocking = append(blocking, parse(t, child.Requirement).Name)
			}
		}
		require.NotEmpty(t, blocking, requirement)
		assert.ElementsMatch(t, blocking, needed, requirement)
		assert.Equal(t, requirement == "job:*" || requirement == "object:jobs/* selector=!up", slices.Contains(needed, "hook"), requirement)
	}
}
