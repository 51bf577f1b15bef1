package gates_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/set"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/apiserver"
)

// checkSet checks a manifest of these objects.
func (w *world) checkSet(objects ...object) gates.Result {
	var manifest [][]byte
	for _, o := range objects {
		text, err := json.Marshal(o)
		require.NoError(w, err)
		manifest = append(manifest, text)
	}
	r := requires.Requirement{Kind: requires.Manifest, Name: "x"}
	return query.BindSet(r, query.Waiter{Namespace: w.ns}, query.Policy{RouteDelay: w.policy.RouteDelay}, set.Input{Objects: manifest}).Check(w.Context(), w.cluster)
}

func reasons(result gates.Result) map[string]string {
	all := map[string]string{}
	for _, child := range result.Children {
		all[child.Requirement] = child.Reason + child.Idle
	}
	return all
}

func (w *world) workload(kind, name, fields string) object {
	return w.create("apps/v1 "+kind+" "+name, "spec: {%s}, %s", podTemplate, fields)
}

func TestEachObjectOfASetIsJudgedAsItsOwnKind(t *testing.T) {
	w := newWorld(t)
	deployment := w.workload("Deployment", "x", "")
	objects := []object{
		w.widgetCRD(servesV1), w.webhook("Validating", hookAtURL(newAuthority(t), unusedRule)), deployment,
		w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 80}]}"),
		w.create("v1 Service others", "spec: {type: LoadBalancer, selector: {app: made-by-the-operator}, ports: [{port: 80}]}"),
		w.create("v1 ServiceAccount bound", ""), w.create("v1 ServiceAccount unbound", ""),
		w.bind("ClusterRoleBinding $NS", "ClusterRole missing", "{kind: ServiceAccount, name: bound, namespace: $NS}"),
	}
	w.settles("crd:widgets.$NS.example.com", "")
	result := w.checkSet(objects...)
	want := map[string]string{}
	for requirement, reason := range map[string]string{
		"crd:widgets.$NS.example.com": "", "webhook:$NS type=validating": "ConnectionRefused", "deployment:$NS/x": "StaleStatus",
		"service:$NS/svc": "NoEndpoints", "object:services/$NS/others": "has no endpoints, and selects no workload of the set",
		"rbac:$NS/bound": "RoleNotFound", "object:serviceaccounts/$NS/unbound": "",
		"object:clusterrolebindings.rbac.authorization.k8s.io/$NS": "",
	} {
		want[w.expand(requirement)] = reason
	}
	assert.Equal(t, want, reasons(result))
	assert.Equal(t, "StaleStatus", result.Reason, "the workload comes first")
	assert.Contains(t, result.Message, "4 of 8 objects not ready: deployment:")
}

func TestAnAccountOfASetMayBeBoundToAnEmptyRole(t *testing.T) {
	w := newWorld(t)
	result := w.checkSet(w.create("v1 ServiceAccount grafana", ""), w.create(rbacV1+"Role grafana", "rules: []"),
		w.bind("RoleBinding grafana", "Role grafana", "{kind: ServiceAccount, name: grafana}"))
	require.Equal(t, gates.Ready, result.State, result.Message)
	for _, child := range result.Children {
		if child.Idle == "" {
			w.released(child.Requirement)
		}
	}
	assert.Contains(t, result.Notes[0].Message, "grafana is bound to a role that has no rules")
	w.held("rbac:grafana", "RoleEmpty")
}

func TestAnAccountOfASetMayBeBoundToAnAggregatedRoleWithNothingToGather(t *testing.T) {
	w := newWorld(t)
	account := w.create("v1 ServiceAccount operator", "")
	role := w.create(rbacV1+"ClusterRole $NS", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: $NS}}, {matchLabels: {b: $NS}}]}")
	binding := w.bind("RoleBinding operator", "ClusterRole $NS", "{kind: ServiceAccount, name: operator}")
	result := w.checkSet(account, role, binding)
	require.Equal(t, gates.Ready, result.State, result.Message)
	w.held("rbac:operator", "RoleNotAggregated")

	w.patch(w.create(rbacV1+"ClusterRole $NS-part", ""), "metadata: {labels: {b: $NS}}, rules: [%s]", readPods)
	assert.Equal(t, "RoleNotAggregated", w.checkSet(account, role, binding).Reason)
}

func TestAStarInAManifestMatchesNothing(t *testing.T) {
	w := newWorld(t)
	secret := w.create("v1 Secret private", "")
	secret.SetName("*")
	assert.Equal(t, "EmptySet", w.checkSet(secret).Reason)
}

func TestWhatIsMeantToBeIdleDoesNotBlock(t *testing.T) {
	w := newWorld(t)
	w.create("storage.k8s.io/v1 StorageClass $NS", "provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer")
	claim := w.create("v1 PersistentVolumeClaim data", "spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	scaledDown := w.create("apps/v1 Deployment x", "spec: {replicas: 0, %s}", podTemplate)
	windows := w.workload("DaemonSet", "windows", "")
	w.status(scaledDown, "observedGeneration: 1")
	w.status(windows, "observedGeneration: 1")
	hook, test := w.job("hook", "annotations: {helm.sh/hook: pre-install}", ""), w.job("test", "annotations: {helm.sh/hook: test}", "")
	w.remove(hook)
	suspended := w.job("later", "", "suspend: true")
	objects := []object{claim, scaledDown, windows, hook, test, suspended, w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 80}]}")}

	result := w.checkSet(objects...)
	require.Equal(t, gates.Ready, result.State, result.Message)
	assert.Contains(t, result.Notes[0].Message, "7 objects not waited for")
	w.held("deployment:x", "ScaledToZero")

	w.patch(claim, "metadata: {annotations: {volume.kubernetes.io/selected-node: a}}")
	w.patch(suspended, "metadata: {labels: {kueue.x-k8s.io/queue-name: q}}")
	assert.Contains(t, w.checkSet(objects...).Message, "2 of 7 objects not ready")
	assert.Equal(t, "EmptySet", w.checkSet(test).Reason)
	assert.Equal(t, "NotFound", w.checkSet(hook, test).Reason, "nothing shows that it was applied")
}

func TestEveryMatch(t *testing.T) {
	w := newWorld(t)
	w.held("deployment:*", "NoMatch")
	w.released("absent:deployments/*")
	a, b := w.workload("Deployment", "a", "metadata: {labels: {tier: $NS}}"), w.workload("Deployment", "b", "")
	w.status(a, oneReplicaUp)
	w.held("deployment:*", "StaleStatus", "1 of 2 objects not ready: deployment:$NS/b")
	w.held("absent:deployments/* selector=tier", "StillExists", "1 of 1 object")
	w.held("deployment:* selector=tier min=2", "TooFewMatches")
	w.released("deployment:* min=1")
	w.released("deployment:* selector=tier=$NS")
	w.fromCommandLine().released("object:deploy/* selector=tier=$NS in=*")
	w.status(b, oneReplicaUp)
	w.released("deployment:*")

	w.pod("waiter", "")
	w.status(w.pod("done", ""), "phase: Succeeded")
	w.held("pod:*", "NoMatch")
	serving := w.pod("serving", "")
	w.held("pod:*", "PodNotReady", "1 of 1 object")
	w.status(serving, isReady)
	w.released("pod:*")
}

func TestANamespaceIsItsWorkloadsAndWhatItServes(t *testing.T) {
	w := newWorld(t)
	w.held("namespace:$NS", "NoWorkloads")
	hook := w.job("hook", "annotations: {helm.sh/hook: pre-install}", "")
	w.held("namespace:$NS", "NoWorkloads")
	w.remove(hook)
	deployment, own := w.workload("Deployment", "x", ""), w.job("own", "", "")
	w.job("nightly-1", "ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: a, controller: true}]", "")
	w.held("namespace:$NS", "StaleStatus", "2 of 2 objects not ready")
	w.status(deployment, oneReplicaUp)
	w.held("namespace:$NS", "JobNotStarted")
	w.waiter.Owners = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: own.GetName(), Controller: new(true)}}
	w.released("namespace:$NS")

	served := []object{
		w.webhook("Validating", hookAtService("a", newAuthority(t).bundle(), unusedRule)),
		w.widgetCRD(twoVersions + convertedBy(operator{ca: newAuthority(t)})),
		w.create("apiregistration.k8s.io/v1 APIService v1.api.$NS.example.com",
			"spec: {group: api.$NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: svc}}"),
	}
	w.held("namespace:$NS", "ServiceNotFound", "3 of 4 objects not ready", "webhook:$NS", "apiservice:v1.api.$NS", "crd:widgets.$NS")
	for _, o := range served {
		w.remove(o)
	}
	w.settles("namespace:$NS", "")
	assert.Contains(t, deadlock.Needs(t.Context(), w.cluster, parse(t, "namespace:"+w.ns), w.ns),
		gates.Need{Kind: "Deployment", Namespace: w.ns, Name: "x", Pods: gates.AllPods, UnlessOwn: true})
}

func TestAPodLearnsNothingThroughASet(t *testing.T) {
	w := newWorld(t)
	other := server.Namespace(t)
	w.workload("Deployment", other+"/private-name", "")
	w.create("v1 Secret private-name", "")
	refused := func(requirement, reason string) {
		t.Helper()
		result := w.held(requirement, reason)
		assert.NotContains(t, fmt.Sprint(result), "private-name")
	}
	for _, requirement := range []string{"namespace:" + other, "helm:" + other + "/a", "deployment:* in=" + other, "deployment:* in=*", "absent:deploy/* in=" + other} {
		refused(requirement, "CrossNamespaceNotAllowed")
	}
	refused("absent:secrets/*", "ReadNotAllowed")
	refused("secret:privte-name", "NotFound")
	refused("service:"+other+"/privte-name", "NotFound")

	group := "system:serviceaccounts:" + w.ns
	server.Grant(t, group, other, rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"list"}})
	w.held("deployment:* in="+other, "StaleStatus", "private-name")
	refused("namespace:"+other, "CrossNamespaceNotAllowed")
	w.policy = query.Policy{Rules: tenancy.Rules{AllowCrossNamespace: true}}
	w.held("namespace:"+other, "StaleStatus", "private-name")
	refused("helm:a", "SecretsNotAllowed")
	refused("absent:secrets/*", "ReadNotAllowed")
}

// metered counts reads.
type metered struct {
	gates.Reader
	reads atomic.Int32
}

func (m *metered) Get(ctx context.Context, o gates.Objects, into any) error {
	m.reads.Add(1)
	return m.Reader.Get(ctx, o, into)
}

func (m *metered) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	m.reads.Add(1)
	return m.Reader.List(ctx, o, each)
}

func TestManyObjectsOfAKindAreListedOrWithoutThatRightReadOneByOne(t *testing.T) {
	w := newWorld(t)
	var objects []object
	for i := range 40 {
		objects = append(objects, w.create(fmt.Sprint("v1 ConfigMap c", i), ""))
	}
	w.create("v1 ConfigMap unrelated", "")
	w.remove(objects[7])
	meter := &metered{Reader: w.cluster}
	w.cluster = meter
	listed := w.checkSet(objects...)
	assert.Contains(t, listed.Message, w.expand("1 of 40 objects not ready: configmap:$NS/c7"))
	assert.EqualValues(t, 1, meter.reads.Load())

	server.Grant(t, w.ns, w.ns, apiserver.Rule("get", "configmaps"))
	w.connect(server.As("getter", w.ns))
	assert.Equal(t, reasons(listed), reasons(w.checkSet(objects...)))
}

func TestAJobWithATTLIsListedOnlyInASetThatIsOlderThanItsEvents(t *testing.T) {
	w := newWorld(t)
	objects := []object{w.create("v1 ConfigMap settings", ""), w.job("ttl", "", "ttlSecondsAfterFinished: 0")}
	w.remove(objects[1])
	assert.Equal(t, "NotFound", w.after(59*time.Minute).checkSet(objects...).Reason)
	assert.Equal(t, "NotFound", w.after(2*time.Hour).checkSet(objects[1]).Reason, "nothing shows when it was applied")
	old := w.after(2 * time.Hour).checkSet(objects...)
	require.Equal(t, gates.Ready, old.State, old.Message)
	assert.Contains(t, old.Notes[0].Message, "not checked: job:")
}
