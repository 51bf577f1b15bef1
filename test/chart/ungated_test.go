package chart_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/chart/release"
	"ready.io/readygate/test/fixture"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/webhooks"
)

// addLaterWebhook registers a hook that has the last word on new pods: its name sorts after readygate's, and it is reinvoked.
// The function that it returns creates a pod as a dry run, with the hook making a change.
func addLaterWebhook(t *testing.T, r *release.Release) func(annotations map[string]string, change func(*corev1.Pod)) error {
	var current atomic.Pointer[func(*corev1.Pod)]
	site := loopback.HTTPS(t, &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		assert.NoError(t, json.Unmarshal(request.Object.Raw, &pod))
		(*current.Load())(&pod)
		changed, err := json.Marshal(&pod)
		assert.NoError(t, err)
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})}, nil)
	configuration := webhooks.Hook{
		Name: "later.example.com", To: admissionv1.WebhookClientConfig{URL: &site.URL, CABundle: pki.PEM(site.Certificate())},
		Rule: webhooks.On("pods", admissionv1.Create), Namespace: r.Workloads,
	}.Mutating("zz-" + r.Name)
	configuration.Webhooks[0].ReinvocationPolicy = new(admissionv1.IfNeededReinvocationPolicy)
	require.NoError(t, server.Client.Create(t.Context(), configuration))
	return func(annotations map[string]string, change func(*corev1.Pod)) error {
		current.Store(&change)
		return server.Client.Create(t.Context(), r.Pod(maps.Clone(annotations)), client.DryRunAll)
	}
}

func replaceInitContainers(pod *corev1.Pod) {
	pod.Spec.InitContainers = []corev1.Container{pod.Spec.Containers[0]}
	pod.Spec.InitContainers[0].Name = "setup"
}

func addRequirement(pod *corev1.Pod) {
	pod.Annotations = map[string]string{names.Requires: "crd:widgets"}
}

func TestAPodThatALaterWebhookLeavesUngatedIsRefused(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install("--set=allowAppAccess=true")
	r.Route(r.StartReplica("a"))
	await(t, "injection", func() bool { return r.Admit() == nil })
	create := addLaterWebhook(t, r)
	initMode, schedulingMode := fixture.Requires("crd:widgets", "init"), fixture.Requires("crd:widgets", "scheduling")
	both, command := fixture.Requires("crd:widgets, tcp:db:5432", "scheduling"), fixture.Requires(`exec:"true"`, "init")
	const lostContainer = "removed readygate's init container"
	awaitRefusal(t, lostContainer, func() error { return create(initMode, replaceInitContainers) })

	for name, c := range map[string]struct {
		annotations map[string]string
		change      func(*corev1.Pod)
		refusal     string
	}{
		"it adds the annotation":       {nil, addRequirement, "added ready.io/requires"},
		"it replaces the labels":       {initMode, func(p *corev1.Pod) { p.Labels = map[string]string{"a": "b"} }, "the label ready.io/gated"},
		"it replaces the gates":        {schedulingMode, func(p *corev1.Pod) { p.Spec.SchedulingGates = nil }, "scheduling gate"},
		"it replaces the volumes too":  {initMode, func(p *corev1.Pod) { p.Spec.InitContainers, p.Spec.Volumes = nil, p.Spec.Volumes[:1] }, lostContainer},
		"only a scheduling gate stays": {both, replaceInitContainers, lostContainer},
		"it drops the commands": {command, func(p *corev1.Pod) {
			p.Spec.InitContainers = slices.DeleteFunc(p.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == names.ExecContainer })
		}, lostContainer},
	} {
		assert.ErrorContains(t, create(c.annotations, c.change), c.refusal, name)
		assert.NoError(t, create(c.annotations, func(*corev1.Pod) {}), "without the change: %s", name)
	}
	assert.NoError(t, create(nil, replaceInitContainers))
	assert.NoError(t, create(schedulingMode, replaceInitContainers))
}

func TestRemovingTheWebhooksLetsAnnotatedPodsBeCreated(t *testing.T) {
	t.Parallel()
	r := release.New(t, server)
	r.Install()
	awaitRefusal(t, podHookCalled, r.Admit)
	create := addLaterWebhook(t, r)
	awaitRefusal(t, "added ready.io/requires", func() error { return create(nil, addRequirement) })

	r.Run("kubectl", "", "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", r.Name)
	await(t, "a pod is admitted", func() bool { return create(nil, addRequirement) == nil })
}

// Not parallel, because the gauge counts in every namespace.
func TestWithFailurePolicyIgnorePodsAreCreatedDuringAnOutageAndCounted(t *testing.T) {
	r := release.New(t, server)
	const ignore = "--set=webhook.failurePolicy=Ignore"
	for _, object := range release.Objects(t, r.Render(ignore)) {
		if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			assert.NotContains(t, fmt.Sprint(object.Object), "failurePolicy:Fail")
		}
	}
	r.Install(ignore)
	create := addLaterWebhook(t, r)
	// A pod that has the label has been to readygate's webhook.
	awaitRefusal(t, "removed readygate's init container", func() error {
		return create(fixture.Requires("crd:widgets", "init"), func(p *corev1.Pod) { p.Labels = map[string]string{names.GatedLabel: "true"} })
	})
	require.NoError(t, create(fixture.Requires("crd:widgets", "init"), func(*corev1.Pod) {}))
	pod := r.Pod(fixture.Requires("crd:widgets", "init"))
	require.NoError(t, server.Client.Create(t.Context(), pod))
	require.Empty(t, pod.Spec.InitContainers)

	replica := r.StartReplica("a")
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Regexp(c, `\nreadygate_ungated_pods [1-9]`, replica.Page("/metrics"))
	}, release.Patience, release.Poll)
}

// No injector runs, so the test plays its part. Not parallel, because another test's controller would too.
func TestTheSchedulingGateOfAWaitingPodIsRemovedOnlyOnPurpose(t *testing.T) {
	r := release.New(t, server)
	manifest := func(name, gates string) string {
		return `---
{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, namespace: ` + r.Workloads + `, labels: {ready.io/gated: "true"}},
  spec: {` + gates + `securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
    containers: [{name: app, image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`
	}
	try := func(stdin string, args ...string) error {
		_, stderr, err := r.Try("kubectl", stdin, append(args, "--namespace="+r.Workloads, "--dry-run=server")...)
		if err != nil {
			return fmt.Errorf("%w: %s", err, stderr)
		}
		return nil
	}
	const ours, own = "{name: ready.io/dependencies}", "{name: example.com/mine}"
	for name, gates := range map[string]string{"queued": own + ", " + ours, "alone": ours} {
		// Ours is not in the manifest that kubectl remembers.
		applied := r.Run("kubectl", manifest(name, "schedulingGates: ["+own+"], "), "apply", "--dry-run=client", "-ojson", "-f-")
		pod := release.Objects(t, manifest(name, "schedulingGates: ["+gates+"], "))[0]
		pod.SetAnnotations(release.Objects(t, applied)[0].GetAnnotations())
		require.NoError(t, server.Client.Create(t.Context(), pod))
	}
	r.Install()
	const refusal = "would remove the scheduling gate ready.io/dependencies"
	dropList := func() error { return try(manifest("queued", ""), "apply", "-f-") }
	patch := func(pod, body string, more ...string) error {
		return try("", append([]string{"patch", "pod", pod, "-p", body}, more...)...)
	}
	const removeOurs = `{"spec":{"schedulingGates":[{"$patch":"delete","name":"ready.io/dependencies"}]}}`

	awaitRefusal(t, refusal, dropList)
	assert.ErrorContains(t, try(manifest("alone", ""), "apply", "-f-"), refusal)
	assert.ErrorContains(t, patch("queued", `{"spec":{"schedulingGates":null}}`), refusal)
	assert.ErrorContains(t, patch("alone", `{"spec":{"schedulingGates":null}}`, "--field-manager=helm"), refusal)

	kept := r.Run("kubectl", manifest("queued", "schedulingGates: [], "), "apply", "--dry-run=server", "-ojsonpath={.spec.schedulingGates[*].name}", "-f-")
	assert.Equal(t, names.SchedulingGate, kept, "the refusal's advice")
	assert.NoError(t, patch("queued", removeOurs))
	assert.NoError(t, patch("alone", removeOurs))
	assert.NoError(t, patch("queued", `{"metadata":{"annotations":{"ready.io/verdict":"ready"}},"spec":{"schedulingGates":null}}`, "--field-manager=readygate"))

	// A controller that clears the whole list must get its way once the pod waits for nothing else.
	annotate := func(pair string) {
		r.Run("kubectl", "", "annotate", "pod", "queued", "--namespace="+r.Workloads, "--overwrite", pair)
	}
	for verdict, allowed := range map[string]bool{
		"waiting":                  false,
		"waiting\nok       crd:a":  true,
		" Ready\n":                 true,
		"readying\nwaiting  crd:a": false,
		"waiting\nok       crd:a\nwaiting  crd:b: missing [NotFound]\n         Install it.": false,
		"failed\nok       crd:a\nfailed   job:b: it failed [JobFailed]":                     false,
		"waiting\nok       crd:a\nwaiting  tcp:db:1: checked inside the pod [InPodCheck]":   true,
		"waiting\nwaiting  daemonset:a: checked once the pod has a node [NotScheduled]":     true,
		"waiting\nwaiting  tcp:db:1: checked inside the pod [InPodCheck]\n# and 3 more":     false,
	} {
		annotate(names.Verdict + "=" + verdict)
		assert.Equal(t, allowed, dropList() == nil, verdict)
	}
	annotate(names.Verdict + "=waiting\nok       crd:a")
	annotate(names.StableFor + "=1m")
	assert.ErrorContains(t, dropList(), refusal)
}
