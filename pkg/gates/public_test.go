package gates_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/apiserver"
)

// newTenant is a pod under the default rules, beside the namespaces $NS-platform and $NS-hidden.
func newTenant(t *testing.T) (w *world, platform, hidden object) {
	w = newWorld(t)
	w.policy = query.Policy{}
	return w, w.create("v1 Namespace $NS-platform", ""), w.create("v1 Namespace $NS-hidden", "")
}

func (w *world) publish(namespace object) {
	w.patch(namespace, "metadata: {labels: {%s: %q}}", names.Public.Key, names.Public.Value)
}

func (w *world) installRelease(manifests ...string) {
	w.Helper()
	chart := w.TempDir()
	require.NoError(w, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: hidden-chart, version: 1.0.0-hidden}")},
		"templates/all.yaml": {Data: []byte(w.expand("---\n" + strings.Join(manifests, "\n---\n")))},
	}))
	helm, err := tools.Path("helm3")
	require.NoError(w, err)
	output, err := exec.CommandContext(w.Context(), helm, "install", "queue", chart, "-n", w.ns+"-platform", "--kubeconfig", server.Kubeconfig(w, server.Config)).CombinedOutput()
	require.NoError(w, err, "%s", output)
}

func (w *world) existing(resource gates.Resource, namespace, name string) object {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
	o.SetNamespace(w.expand(namespace))
	o.SetName(w.expand(name))
	return o
}

// tellsNothing looks at every field. All that a tenant must not learn has the word "hidden" in it.
func (w *world) tellsNothing(result gates.Result) gates.Result {
	w.Helper()
	assert.NotContains(w, fmt.Sprintf("%+v", result), "hidden")
	return result
}

const hiddenDeployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: hidden-manager}, spec: {" + podTemplate + "}}"

func TestAPublicReleaseTellsCountsAndAReason(t *testing.T) {
	w, platform, _ := newTenant(t)
	const release = "helm:$NS-platform/queue"
	w.installRelease(hiddenDeployment,
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: hidden-$NS}}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: hidden-reader, namespace: $NS-hidden}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: hidden-key}}")
	manager := w.existing(gates.Deployments, "$NS-platform", "hidden-manager")
	w.status(manager, oneReplicaDown)
	w.create("v1 ServiceAccount $NS-platform/default", "")
	pod := w.pod("$NS-platform/hidden-pod", "app: x")
	w.status(pod, cannotPull)
	require.Contains(t, w.fromCommandLine().check(release).Message, "hidden-pod")

	refusal := w.tellsNothing(w.held(release, "CrossNamespaceNotAllowed"))
	w.runGrant(refusal.Hint)
	w.runGrant(refusal.Hint)
	w.tellsNothing(w.held(release, "ReplicasUnavailable", "1 of 4 objects not ready"))
	w.tellsNothing(w.held(release+" version=2.0.0", "VersionNotDeployed"))
	w.tellsNothing(w.held("namespace:$NS-platform", "ReplicasUnavailable", "1 of 1 object not ready"))
	w.tellsNothing(w.held("deployment:* in=$NS-platform", "ReplicasUnavailable"))
	assert.NotContains(t, w.held("helm:$NS-platform/qeue", "NotFound").Hint, "queue")

	w.remove(pod)
	w.status(manager, oneReplicaUp)
	passed := w.tellsNothing(w.released(release))
	assert.Equal(t, []gates.Note{{Reason: "NotWaitedFor", Message: "1 object not waited for, so not checked"}}, passed.Notes)
	w.remove(w.existing(gates.Roles, "$NS-hidden", "hidden-reader"))
	assert.Equal(t, passed, w.check(release), "nothing in another namespace makes a difference")
	w.remove(w.existing(gates.ClusterRoles, "", "hidden-$NS"))
	w.tellsNothing(w.held(release, "NotFound", "1 of 4 objects not ready"))

	w.patch(platform, "metadata: {labels: {%s: null}}", names.Public.Key)
	assert.Equal(t, refusal, w.check(release))
}

func TestAPublicReleaseOpensNoOtherNamespace(t *testing.T) {
	w, platform, hidden := newTenant(t)
	const release = "helm:$NS-platform/queue"
	w.publish(platform)
	w.installRelease(strings.Replace(hiddenDeployment, "metadata: {", "metadata: {namespace: $NS-hidden, ", 1))
	before := w.tellsNothing(w.held(release, "CrossNamespaceNotAllowed", "another namespace"))
	w.status(w.existing(gates.Deployments, "$NS-hidden", "hidden-manager"), oneReplicaUp)
	assert.Equal(t, before, w.check(release))
	w.publish(hidden)
	w.tellsNothing(w.released(release))
}

func TestOneHintLetsTheInjectorReadAllOfARelease(t *testing.T) {
	w, platform, _ := newTenant(t)
	w.publish(platform)
	w.installRelease("{apiVersion: v1, kind: ConfigMap, metadata: {name: hidden-a}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: hidden-b}}",
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: hidden-c}}")
	w.policy.Grant = tenancy.Grant{Release: w.ns, AggregationLabel: "example.com/" + w.ns}
	server.Grant(t, w.ns, "", apiserver.Rule("get,list", "namespaces,secrets"))
	w.connect(server.As(w.ns, w.ns))
	w.runGrant(w.tellsNothing(w.held("helm:$NS-platform/queue", "Forbidden", "3 of 3 objects")).Hint)

	// No controller aggregates roles here.
	for _, role := range []string{"$NS-configmaps", "$NS-serviceaccounts"} {
		w.bind("ClusterRoleBinding "+role, "ClusterRole "+role, "{kind: User, name: $NS}")
	}
	w.settles("helm:$NS-platform/queue", "")
}

func TestThePublicLabelOpensOnlyReadiness(t *testing.T) {
	w, platform, _ := newTenant(t)
	w.runGrant(w.held("namespace:$NS-platform", "CrossNamespaceNotAllowed").Hint)
	w.held("namespace:$NS-platform", "NoWorkloads")
	job := w.job("$NS-platform/setup", "labels: {step: one}", "")
	w.status(job, strings.Replace(jobFailed, "private", "hidden", 1))
	for _, requirement := range []string{"job:$NS-platform/setup", "object:jobs/$NS-platform/setup"} {
		assert.NotContains(t, w.tellsNothing(w.held(requirement, "JobFailed")).Message, "BackoffLimitExceeded")
	}
	assert.Empty(t, w.released("job:$NS-platform/setup on-failure=start").Notes)
	for _, requirement := range []string{
		"job:step=one in=$NS-platform", "job:* in=$NS-platform selector=step=one", "job:* in=*", "object:jobs/$NS-platform/setup condition=Failed",
		"absent:jobs/$NS-platform/setup", "configmap:$NS-platform/x", "secret:$NS-platform/x", "pod:$NS-platform/x", "rbac:$NS-platform/default",
	} {
		w.held(requirement, "CrossNamespaceNotAllowed")
	}
	w.waiter.Namespace = platform.GetName()
	w.held("job:setup", "JobFailed", "BackoffLimitExceeded")
}

func TestPodsOfManyNamespacesShareAPublicRelease(t *testing.T) {
	w, platform, _ := newTenant(t)
	w.publish(platform)
	below := func(namespace string) any {
		_, further := query.Bind(parse(t, w.expand("helm:$NS-platform/queue")), query.Waiter{Namespace: namespace, Pod: "p"}, w.policy).Step(t.Context(), w.cluster)
		require.Len(t, further, 1)
		return further[0].Key
	}
	assert.Equal(t, below("alice"), below("bob"))
}

func TestNoHintLetsAnAccountReadSecrets(t *testing.T) {
	w, _, _ := newTenant(t)
	for _, requirement := range []string{
		"secret:x", "secret:$NS-platform/x", "absent:secrets/*", "object:secrets/* in=$NS-platform", `object:secrets/x cel="true"`, "helm:x", "helm:$NS-platform/x",
	} {
		refusal := w.check(requirement)
		assert.True(t, tenancy.IsRefusal(refusal.Reason), requirement)
		assert.NotContains(t, refusal.Hint, "--serviceaccount="+w.ns, requirement)
	}
	assert.Contains(t, w.check("secret:$NS-platform/x").Hint, "--set allowSecrets=true,allowCrossNamespace=true")
}

func TestOneGrantCoversTheAccountAndTheInjector(t *testing.T) {
	w, _, _ := newTenant(t)
	w.policy.Grant = tenancy.Grant{Release: w.ns, Account: "injector", AggregationLabel: "example.com/" + w.ns}
	hint := w.held("object:nodes/x", "CrossNamespaceNotAllowed").Hint
	w.runGrant(hint)
	w.settles("object:nodes/x", "NotFound")
	assert.Contains(t, hint, "kubectl label clusterrole "+w.ns+"-nodes")
}
