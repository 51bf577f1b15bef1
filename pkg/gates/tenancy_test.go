package gates_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/tenancy"
)

// runGrant pastes the kubectl commands of a hint into an administrator's shell.
func (w *world) runGrant(hint string) {
	w.Helper()
	commands := regexp.MustCompile(`kubectl .*`).FindString(hint)
	require.NotEmpty(w, commands, hint)
	kubectl, err := tools.Path("kubectl")
	require.NoError(w, err)
	shell := exec.CommandContext(w.Context(), "sh", "-c", commands)
	shell.Env = []string{
		"PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH"), "HOME=" + w.TempDir(), "KUBECONFIG=" + server.Kubeconfig(w, server.Config),
	}
	output, err := shell.CombinedOutput()
	require.NoError(w, err, "%s\n%s", commands, output)
}

func TestAnyPodMayAskAboutPublicKinds(t *testing.T) {
	w := newWorld(t)
	w.released("apiservice:v1.")
	w.held("crd:nothings", "NotFound")
	w.held("webhook:nothing", "NotFound")
	w.held("service:kube-public/nothing", "NotFound")
}

func TestAnythingElseOutsideTheNamespaceIsRefused(t *testing.T) {
	w := newWorld(t)
	for requirement, right := range map[string]string{
		"rbac:kube-public/x":                               "create subjectaccessreviews.authorization.k8s.io",
		"rbac:default can=get:pods in=kube-public":         "create subjectaccessreviews",
		"rbac:default can=get:pods in=*":                   "create subjectaccessreviews",
		"deployment:kube-public/x":                         "get deployments.apps named x in namespace kube-public",
		"statefulset:kube-public/x":                        "get statefulsets.apps",
		"daemonset:kube-public/x node=same":                "get daemonsets.apps",
		"pod:kube-public/x":                                "get pods",
		"pod:app=x in=kube-public":                         "list pods in namespace kube-public",
		"job:kube-public/x":                                "get jobs.batch",
		"job:app=x in=kube-public":                         "list jobs.batch",
		"configmap:kube-public/x":                          "get configmaps",
		"secret:kube-public/x":                             "get secrets",
		"certificate:kube-public/x":                        "get certificates.cert-manager.io",
		"object:svc/kube-public/x exists=true":             "get services",
		"object:nodes/x exists=true":                       "get nodes named x at cluster scope",
		"object:nodes/$NS/x exists=true":                   "get nodes named x at cluster scope",
		"absent:cm/kube-public/x":                          "get configmaps",
		"absent:namespaces/x":                              "get namespaces",
		"object:serviceaccounts/kube-public/x exists=true": "get serviceaccounts",
	} {
		w.policy.AllowCrossNamespace = false
		refusal := w.held(requirement, "CrossNamespaceNotAllowed", right, "account $NS/default")
		assert.Equal(t, strings.HasPrefix(requirement, "secret:"), strings.Contains(refusal.Hint, "--set allowCrossNamespace=true"), refusal.Hint)
		assert.NotEqual(t, refusal.Reason, w.fromCommandLine().check(requirement).Reason, requirement)
		w.policy.AllowCrossNamespace = true
		assert.NotEqual(t, refusal.Reason, w.check(requirement).Reason, requirement)
	}
	w.policy.AllowCrossNamespace = false
	w.held("rbac:default can=get:pods in=$NS", "PermissionDenied")
	w.held("object:cm/x exists=true", "NotFound")
}

func TestARefusalRevealsNothingAndItsGrantWorks(t *testing.T) {
	t.Parallel()
	for requirement, create := range map[string]func(*world){
		"configmap:$NS-b/x":                    func(w *world) { w.create("v1 ConfigMap $NS-b/x", "") },
		"pod:app=x in=$NS-b":                   func(w *world) { w.status(w.pod("$NS-b/x", "app: x"), isReady) },
		"object:clusterrole/a:$NS exists=true": func(w *world) { w.create(rbacV1+"ClusterRole a:$NS", "") },
		"rbac:$NS-b/default": func(w *world) {
			w.bind("RoleBinding $NS-b/b", "ClusterRole cluster-admin", "{kind: ServiceAccount, name: default}")
		},
		`object:cm/x cel="data.a == 'b'"`: func(w *world) { w.create("v1 ConfigMap x", "data: {a: b}") },
	} {
		t.Run(parse(t, strings.ReplaceAll(requirement, "$NS", "ns")).String(), func(t *testing.T) {
			w := newWorld(t)
			w.create("v1 Namespace $NS-b", "")
			w.create("v1 ServiceAccount $NS-b/default", "")
			before := w.check(requirement)
			require.Contains(t, before.Reason, "NotAllowed")
			create(w)
			assert.Equal(t, before, w.check(requirement))

			w.runGrant(before.Hint)
			w.settles(requirement, "")
			w.waiter.Account = "neighbour"
			w.held(requirement, before.Reason)
		})
	}
}

func TestCELAlwaysNeedsTheRightToRead(t *testing.T) {
	w := newWorld(t)
	w.policy.AllowCrossNamespace = true
	w.create("v1 ConfigMap x", "")
	w.held(`object:cm/x cel="true"`, "ReadNotAllowed", "get configmaps named x")
	w.held(`object:ns/$NS cel="true"`, "ReadNotAllowed")
}

func TestSecretsAreOffUntilAllowed(t *testing.T) {
	w := newWorld(t)
	w.policy = query.Policy{Rules: tenancy.Rules{AllowCrossNamespace: true, Grant: tenancy.Grant{Release: "gate", Chart: "oci://registry.example.com/readygate --version 1.2.3", Namespace: "ops"}}}
	w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	w.create("v1 Secret x", "stringData: {password: hunter2}")
	all := []string{"secret:x", "object:secrets/x exists=true", `object:Secret.v1/x cel="has(data.password)"`, "absent:secret/y"}
	for _, requirement := range all {
		assert.Contains(t, w.settles(requirement, "SecretsNotAllowed").Hint,
			"helm upgrade gate oci://registry.example.com/readygate --version 1.2.3 -n ops --reuse-values --set allowSecrets=true")
		w.fromCommandLine().released(requirement)
	}
	w.policy.AllowSecrets = true
	for _, requirement := range all {
		w.released(requirement)
	}

	const quotesAValue = `/x cel="data[data.password] == ''"`
	w.create("v1 ConfigMap x", "data: {password: hunter2}")
	w.held("object:cm"+quotesAValue, "CELError", "hunter2")
	for _, asker := range []*world{w, w.fromCommandLine()} {
		assert.NotContains(t, fmt.Sprint(asker.held("object:secret"+quotesAValue, "CELError")), "aHVudGVyMg")
	}
}

func TestConditionMessagesAreQuotedOnlyToReaders(t *testing.T) {
	w := newWorld(t)
	w.status(w.widget(""), `conditions: [{type: Ready, status: private, reason: private reason, message: "private\u001b[2J words"}]`)
	const requirement = "object:widgets.$NS.example.com/$NS/w condition=Ready"
	assert.NotContains(t, w.held(requirement, "ConditionNotMet").Message, "private")
	assert.NotContains(t, w.fromCommandLine().held(requirement, "ConditionNotMet", "private reason", "words").Message, "\x1b")

	w.waiter.Namespace, w.policy.AllowCrossNamespace = "kube-public", true
	assert.NotContains(t, w.held(requirement, "ConditionNotMet").Message, "private")
	w.policy.AllowCrossNamespace = false
	w.bind("RoleBinding b", "ClusterRole cluster-admin", "{kind: ServiceAccount, name: default, namespace: kube-public}")
	w.settles(requirement, "ConditionNotMet", "words")
}
