package chart_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/chart/release"
)

// platform is one installation with default values, and its tenants.
type platform struct {
	*testing.T
	installed *release.Release
}

// Not parallel, because a controller acts on every namespace, and so does a ClusterReadyPolicy.
func TestTenants(t *testing.T) {
	r := release.New(t, server)
	removePolicyWebhooks(t)
	r.Install()
	// No controller aggregates roles here, so the role view is empty.
	r.Run("kubectl", "", "create", "clusterrolebinding", r.Name+"-as-view", "--clusterrole=system:aggregate-to-view", "--serviceaccount="+r.Namespace+":"+r.Name)
	replica := r.StartReplica("a")
	r.Route(replica)
	await(t, "injection", func() bool { return r.Admit() == nil })
	profiles := server.Create(t, "", `{apiVersion: ready.io/v1alpha1, kind: ClusterReadyPolicy, metadata: {name: profiles}, spec: {
  namespaceSelector: {matchLabels: {profile: user}}, podSelector: {}, requires: ["configmap:settings"], mode: scheduling, timeout: 1h}}`)
	t.Cleanup(func() { assert.NoError(t, server.Client.Delete(context.WithoutCancel(t.Context()), profiles)) })

	for name, test := range map[string]func(platform){
		"first pod":      platform.gatesTheFirstPodOfANewNamespace,
		"own policy":     platform.letsANamespacesOwnPolicyWin,
		"own target":     platform.leavesOutARequirementForItsOwnTarget,
		"hook":           platform.gatesWhileHelmRecreatesAPolicy,
		"app access":     platform.allowsAppAccessByLabel,
		"public release": platform.followsThePublicLabel,
		"tenant":         platform.keepsTheLabelsFromTenants,
		"doctor":         platform.reportsLabelsThatAreMissing,
	} {
		t.Run(name, func(t *testing.T) { test(platform{t, r}) })
	}

	replica.Signal(os.Kill)
	replica.Wait()
	p := platform{t, r}
	assert.ErrorContains(t, server.Client.Create(t.Context(), p.pod(p.namespace(names.Policies.String(), "profile=user"), "")), "failed calling webhook")
	assert.NoError(t, server.Client.Create(t.Context(), p.pod(p.namespace("profile=user"), "")))
}

// namespace creates one with its labels, and then its account, as a profile controller does.
func (p platform) namespace(labels ...string) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "tenant-", Labels: map[string]string{"release": p.installed.Name}}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		namespace.Labels[key] = value
	}
	require.NoError(p, server.Client.Create(p.Context(), namespace))
	server.Create(p, namespace.Name, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
	return namespace.Name
}

func (p platform) pod(namespace, requirements string) *corev1.Pod {
	pod := p.installed.Pod(nil)
	pod.Namespace = namespace
	if requirements != "" {
		pod.Annotations = map[string]string{names.Requires: requirements, names.Mode: "scheduling"}
	}
	return pod
}

func (p platform) create(pod *corev1.Pod, options ...client.CreateOption) *corev1.Pod {
	p.Helper()
	require.NoError(p, server.Client.Create(p.Context(), pod, options...))
	return pod
}

func (p platform) held(pod *corev1.Pod, text string) (verdict string) {
	p.Helper()
	awaitPod(p.T, pod, text, func() bool { return strings.Contains(pod.Annotations[names.Verdict], text) })
	require.Len(p, pod.Spec.SchedulingGates, 1)
	return pod.Annotations[names.Verdict]
}

func (p platform) released(pod *corev1.Pod) {
	p.Helper()
	awaitPod(p.T, pod, "released", func() bool { return len(pod.Spec.SchedulingGates) == 0 })
}

// paste runs the commands of a hint in an administrator's shell.
func (p platform) paste(hint string) {
	p.Helper()
	kubectl, err := tools.Path("kubectl")
	require.NoError(p, err)
	shell := exec.CommandContext(p.Context(), "sh", "-c", regexp.MustCompile(`kubectl .*`).FindString(hint))
	shell.Env = []string{"PATH=" + filepath.Dir(kubectl), "HOME=" + p.TempDir(), "KUBECONFIG=" + server.Kubeconfig(p, server.Config)}
	output, err := shell.CombinedOutput()
	require.NoError(p, err, "%s\n%s", hint, output)
}

// chart has one template.
func (p platform) chart(template string) string {
	folder := p.TempDir()
	require.NoError(p, os.CopyFS(folder, fstest.MapFS{
		"Chart.yaml":         {Data: []byte("{apiVersion: v2, name: app, version: 1.0.0}")},
		"templates/all.yaml": {Data: []byte("---\n" + template)},
	}))
	return folder
}

func readyPolicy(metadata, spec string) string {
	return "{apiVersion: ready.io/v1alpha1, kind: ReadyPolicy, metadata: {" + metadata + "}, spec: {podSelector: {}, " + spec + "}}"
}

func (p platform) gatesTheFirstPodOfANewNamespace() {
	var pod *corev1.Pod
	for range 20 {
		pod = p.create(p.pod(p.namespace(names.Policies.String(), "profile=user"), ""))
		require.Equal(p, "# from ClusterReadyPolicy profiles\nconfigmap:settings", pod.Annotations[names.Requires])
		require.Len(p, pod.Spec.SchedulingGates, 1)
	}
	p.held(pod, "[NotFound]")
	server.ConfigMap(p, pod.Namespace, "settings", nil)
	p.released(pod)
	for _, onlyLabel := range []string{names.Policies.String(), "profile=user"} {
		assert.Empty(p, p.create(p.pod(p.namespace(onlyLabel), "")).Annotations, onlyLabel)
	}
}

func (p platform) letsANamespacesOwnPolicyWin() {
	namespace := p.namespace(names.Policies.String(), "profile=user")
	assert.Equal(p, "1h", p.create(p.pod(namespace, ""), client.DryRunAll).Annotations[names.Timeout])
	own := server.Create(p, namespace, readyPolicy("name: zz", "requires: ['configmap:own'], timeout: 2h"))
	assert.Equal(p, map[string]string{
		names.Requires: "# from ReadyPolicy zz\nconfigmap:own\n# from ClusterReadyPolicy profiles\nconfigmap:settings", names.Timeout: "2h", names.Mode: "scheduling",
	}, p.create(p.pod(namespace, ""), client.DryRunAll).Annotations)

	change := func(patch string) error {
		return server.Client.Patch(p.Context(), own, client.RawPatch(types.MergePatchType, []byte(patch)))
	}
	require.NoError(p, change(`{"spec": {"timeout": "3h"}}`))
	assert.Equal(p, "3h", p.create(p.pod(namespace, ""), client.DryRunAll).Annotations[names.Timeout])
	assert.ErrorContains(p, change(`{"spec": {"requires": ["crd:x # `+strings.Repeat("x", 900<<10)+`"]}}`), "the limit is 64")
	require.NoError(p, server.Client.Delete(p.Context(), own))
	assert.Equal(p, "1h", p.create(p.pod(namespace, ""), client.DryRunAll).Annotations[names.Timeout])
}

func (p platform) leavesOutARequirementForItsOwnTarget() {
	namespace := p.namespace(names.Policies.String())
	service := func(name string) {
		server.Create(p, namespace, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{port: 5432}]}}", name))
	}
	podOf := func(app string) *corev1.Pod {
		pod := p.pod(namespace, "")
		pod.Labels = map[string]string{"app": app}
		return pod
	}
	service("db")
	own := server.Create(p, namespace, readyPolicy("name: all", "requires: ['service:db', 'tcp:db:5432', 'statefulset:db', 'job:app=db']"))
	database := podOf("db")
	database.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", UID: "1", Controller: new(true)}}
	assert.Equal(p, "# from ReadyPolicy all\njob:app=db", p.create(database, client.DryRunAll).Annotations[names.Requires])
	migration := podOf("db")
	migration.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "migrate", UID: "2", Controller: new(true)}}
	assert.Equal(p, "# from ReadyPolicy all\nservice:db\ntcp:db:5432\nstatefulset:db", p.create(migration, client.DryRunAll).Annotations[names.Requires])
	assert.Equal(p, "# from ReadyPolicy all\nservice:db\ntcp:db:5432\nstatefulset:db\njob:app=db", p.create(podOf("web"), client.DryRunAll).Annotations[names.Requires])
	require.NoError(p, server.Client.Delete(p.Context(), own))

	server.Create(p, namespace, readyPolicy("name: all", "requires: ['service:cache'], mode: scheduling"))
	cache, web := p.create(podOf("cache")), p.create(podOf("web"))
	p.held(cache, "[NotFound]")
	service("cache")
	p.released(cache)
	p.held(web, "[NoEndpoints]")
}

func (p platform) gatesWhileHelmRecreatesAPolicy() {
	namespace := p.namespace(names.Policies.String())
	chart := p.chart(readyPolicy(`name: all, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}`, "requires: ['configmap:v{{ .Release.Revision }}']"))
	p.installed.Run("helm", "", "install", "app", chart, "-n", namespace)
	var upgraded atomic.Bool
	var creators sync.WaitGroup
	for range 4 {
		creators.Go(func() {
			for gated := true; gated && !upgraded.Load(); {
				pod := p.pod(namespace, "")
				gated = assert.NoError(p, server.Client.Create(p.Context(), pod, client.DryRunAll)) && assert.Len(p, pod.Spec.InitContainers, 1)
			}
		})
	}
	_, stderr, err := p.installed.Try("helm", "", "upgrade", "app", chart, "-n", namespace)
	upgraded.Store(true)
	creators.Wait()
	require.NoError(p, err, stderr)
	const second = "# from ReadyPolicy all\nconfigmap:v2"
	assert.Equal(p, second, p.create(p.pod(namespace, ""), client.DryRunAll).Annotations[names.Requires])

	// The same moment, held open.
	p.installed.Run("kubectl", "", "delete", "readypolicy", "all", "-n", namespace)
	assert.Equal(p, second, p.create(p.pod(namespace, ""), client.DryRunAll).Annotations[names.Requires])
}

func (p platform) allowsAppAccessByLabel() {
	const command = `exec:"check"`
	labelled, other := p.namespace(), p.namespace()
	refusal := server.Client.Create(p.Context(), p.pod(labelled, command))
	require.ErrorContains(p, refusal, "not allowed in this namespace")
	p.paste(refusal.Error())
	assert.NotEmpty(p, p.create(p.pod(labelled, command)).Spec.InitContainers)

	selfLabelled := p.pod(other, command)
	selfLabelled.Labels = map[string]string{names.AppAccess.Key: names.AppAccess.Value}
	assert.ErrorContains(p, server.Client.Create(p.Context(), selfLabelled), "not allowed in this namespace")

	// A check that names no variable gets those of its client only with the label.
	for namespace, lent := range map[string]bool{labelled: true, other: false} {
		pod := p.pod(namespace, "postgres://db")
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PGPASSWORD", Value: "hunter2"}}
		assert.Equal(p, lent, strings.Contains(fmt.Sprint(p.create(pod).Spec.InitContainers), "hunter2"))
	}
}

func (p platform) followsThePublicLabel() {
	system := p.namespace()
	p.installed.Run("helm", "", "install", "queue", "-n", system, p.chart(`{apiVersion: batch/v1, kind: Job, metadata: {name: hidden-setup},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: hidden}]}}}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: hidden-class}, value: 1}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: hidden-reader, namespace: kube-system}}`))
	first, second := p.create(p.pod(p.namespace(), "helm:"+system+"/queue")), p.create(p.pod(p.namespace(), "helm:"+system+"/queue"))
	remedy := p.held(first, "[CrossNamespaceNotAllowed]")

	p.paste(names.Public.Command(system))
	assert.Contains(p, p.held(first, "[Forbidden]"), "create rolebinding")
	p.paste(remedy)
	assert.NotContains(p, p.held(first, "1 of 3 objects not ready"), "hidden")

	p.installed.Run("kubectl", "", "label", "namespace", system, names.Public.Key+"-")
	p.held(first, "[CrossNamespaceNotAllowed]")
	p.installed.Run("kubectl", "", "patch", "job", "hidden-setup", "-n", system, "--subresource=status", "--type=merge", "-p", `{"status": {
		"startTime": "2020-01-01T00:00:00Z", "completionTime": "2020-01-01T00:01:00Z",
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`)
	p.held(second, "[CrossNamespaceNotAllowed]")
	p.paste(remedy)
	p.released(first)
	p.released(second)
	assert.NotContains(p, p.installed.Run("kubectl", "", "get", "pods,events", "-n", first.Namespace, "-o", "yaml"), "hidden")
}

// The example of profiles tries the roles edit and admin, which need a controller. This tenant has more.
func (p platform) keepsTheLabelsFromTenants() {
	namespace := p.namespace()
	server.Create(p, namespace, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owner},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: $NS}]}`)
	server.Grant(p, namespace, "", apiserver.Rule("create", "namespaces"))
	tenant, err := client.New(server.As(namespace, namespace), client.Options{Mapper: server.Client.RESTMapper()})
	require.NoError(p, err)
	own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	label := func(key, value string) client.Patch {
		return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, key, value))
	}
	await(p.T, "its rights", func() bool { return tenant.Patch(p.Context(), own, label("team", "a")) == nil })
	const refused = "only someone who may change every namespace"
	for _, l := range []names.NamespaceLabel{names.Public, names.AppAccess} {
		assert.ErrorContains(p, tenant.Patch(p.Context(), own, label(l.Key, l.Value)), refused)
		assert.ErrorContains(p, tenant.Status().Patch(p.Context(), own, label(l.Key, l.Value)), refused)
		fresh := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "own-", Labels: map[string]string{l.Key: l.Value}}}
		assert.ErrorContains(p, tenant.Create(p.Context(), fresh), refused)
	}

	server.Create(p, namespace, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: releases},
  roleRef: {kind: ClusterRole, name: %s-releases}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: %s}]}`, p.installed.Name, p.installed.Namespace))
	p.held(p.create(p.pod(namespace, "helm:app")), "[SecretsNotAllowed]")

	require.NoError(p, server.Client.Patch(p.Context(), own, label(names.Public.Key, names.Public.Value)))
	assert.NoError(p, tenant.Patch(p.Context(), own, label("team", "b")), "a label that is there already stops no other change")
}

func (p platform) reportsLabelsThatAreMissing() {
	live, err := cluster.New(server.Config, nil)
	require.NoError(p, err)
	p.namespace("profile=user", names.Public.Key+"=enabled")
	look := func() string { return fmt.Sprint(doctor.Doctor{Cluster: live}.Policies(p.Context())) }
	assert.Contains(p, look(), "ClusterReadyPolicy profiles selects namespaces without the label")
	assert.Contains(p, look(), "ready.io/public has no effect")
}
