package chart_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
)

// uninstall plays the Job controller for the hook, whose pod it hands to run.
func uninstall(t *testing.T, r *release.Release, helm string, run func(corev1.PodSpec)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, stderr, err := r.Try(helm, "", "uninstall", r.Name, "--namespace="+r.Namespace)
		assert.NoError(t, err, stderr)
	}()
	t.Cleanup(func() { <-done })
	var hook batchv1.Job
	await(t, "the hook", func() bool {
		return server.Client.Get(t.Context(), client.ObjectKey{Namespace: r.Namespace, Name: r.Name + "-uninstall"}, &hook) == nil
	})
	run(hook.Spec.Template.Spec)
	complete := func(moreConditions string) error {
		return server.Client.Status().Patch(t.Context(), &hook, client.RawPatch(types.MergePatchType, []byte(`{"status": {"succeeded": 1,
			"startTime": "2020-01-01T00:00:00Z", "completionTime": "2020-01-01T00:01:00Z",
			"conditions": [`+moreConditions+`{"type": "Complete", "status": "True"}]}}`)))
	}
	// Kubernetes 1.30 refuses the condition that later releases demand.
	if err := complete(""); err != nil {
		require.NoError(t, complete(`{"type": "SuccessCriteriaMet", "status": "True"}, `), err)
	}
	<-done
}

// Not parallel, because the hook and the controller act on every namespace.
func TestAnUninstallTellsTheWaitingPodsAndAReinstallChecksThemAgain(t *testing.T) {
	r := release.New(t, server)
	install := func() *release.Replica {
		r.Run("helm", "", r.HelmArgs("install", "--no-hooks")...)
		replica := r.StartReplica("a", "--drain=0s")
		r.Route(replica)
		await(t, "injection", func() bool { return r.Admit() == nil })
		return replica
	}
	read := func(pod *corev1.Pod) *podstate.Pod {
		var now corev1.Pod
		assert.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), &now))
		return podstate.Of(&now)
	}
	blockedBy := func(pod *corev1.Pod, reason string) {
		await(t, reason, func() bool { return strings.Contains(read(pod).Condition.Message, "["+reason+"]") })
	}
	replica := install()
	waiting := []*corev1.Pod{r.Pod(fixture.Requires("crd:never", "init")), r.Pod(fixture.Requires("crd:never, tcp:db:1", "scheduling"))}
	selfSufficient := r.Pod(fixture.Requires("tcp:db:1", "init"))
	require.NoError(t, server.Client.Create(t.Context(), selfSufficient))
	for _, pod := range waiting {
		require.NoError(t, server.Client.Create(t.Context(), pod))
		blockedBy(pod, "NotFound")
	}
	replica.Signal(syscall.SIGTERM)
	replica.Wait()

	uninstall(t, r, "helm", func(hook corev1.PodSpec) {
		require.Zero(t, r.Start("hook", hook).Wait())
		awaitRefusal(t, "only ready.io/ annotations", func() error {
			patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"a":"b"}}}`))
			return clientAs(t, r, hook.ServiceAccountName).Status().Patch(t.Context(), waiting[0].DeepCopy(), patch, client.DryRunAll)
		})
	})
	for _, pod := range waiting {
		p := read(pod)
		assert.True(t, p.Waiting())
		for _, text := range []string{p.Condition.Message, p.Annotations[names.Verdict]} {
			assert.Contains(t, text, "[Uninstalled]")
			assert.Contains(t, text, p.ReleaseCommand())
			assert.NotContains(t, text, "NotFound")
		}
	}
	assert.NotContains(t, read(selfSufficient).Annotations[names.Verdict], "Uninstalled")

	install()
	for _, pod := range waiting {
		blockedBy(pod, "NotFound")
	}
}

// Whoever applies the output of `helm template` gets the hook at the install.
func TestTheUninstallHookDoesNothingWhileInstalled(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	var hook batchv1.Job
	r.Get("-uninstall", &hook)
	process := r.Start("hook", hook.Spec.Template.Spec)
	assert.Zero(t, process.Wait())
	assert.Contains(t, process.Log(), "still installed")
}

// Argo CD would run a hook whose event is written in this way, and then never finish deleting the Application.
func TestNoUninstallHookIsOneOfArgoCD(t *testing.T) {
	t.Parallel()
	hooks := 0
	for _, object := range release.Objects(t, release.New(t, server).Render()) {
		if events := object.GetAnnotations()["helm.sh/hook"]; strings.Contains(strings.ToLower(events), "-delete") {
			hooks++
			assert.NotContains(t, events, "-delete", "%s %s", object.GetKind(), object.GetName())
		}
	}
	assert.NotZero(t, hooks)
}
