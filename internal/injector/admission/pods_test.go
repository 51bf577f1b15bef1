package admission_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

func TestMalformedAnnotationsAreRefusedWithTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		key, value string
		want       []string
	}{
		"kind":     {names.Requires, "crd:a, servcie:db", []string{"line 1, column 8", `did you mean "service:`}},
		"cel":      {names.Requires, "crd:a\nobject:pvc/data cel=\"status.phase ==\"", []string{"line 2", "cel="}},
		"selector": {names.Requires, `pod:"app in (db"`, []string{"line 1", "selector"}},
		"port":     {names.Requires, "tcp:db:70000", []string{"line 1", "65535"}},
		"url":      {names.Requires, "http:///healthz", []string{"line 1", "host"}},
		"control":  {names.Requires, "\x1b[2Jcrd:a", []string{"line 1"}},
		"key":      {"ready.io/require", "crd:a", []string{`did you mean "ready.io/requires"`}},
		"duration": {names.Timeout, "soon", []string{"ready.io/timeout", `"soon"`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pod := pods.New(namespace(t), needs)
			pod.Annotations[c.key] = c.value
			for _, object := range []client.Object{pod, newWorkload("Deployment", pod.Namespace, pod.Annotations)} {
				err := server.Client.Create(t.Context(), object)
				require.ErrorContains(t, err, "denied the request")
				for _, want := range c.want {
					assert.ErrorContains(t, err, want)
				}
				assert.NotContains(t, err.Error(), "\x1b")
			}
		})
	}
}

func TestSchedulingMode(t *testing.T) {
	ours, theirs := corev1.PodSchedulingGate{Name: names.SchedulingGate}, corev1.PodSchedulingGate{Name: "example.com/quota"}
	for name, c := range map[string]struct {
		spec, requires, warning string
		gates                   []corev1.PodSchedulingGate
		container               bool
	}{
		"alone":        {gates: []corev1.PodSchedulingGate{ours}},
		"other gates":  {spec: `schedulingGates: [{name: example.com/quota}]`, gates: []corev1.PodSchedulingGate{theirs, ours}},
		"in-pod check": {requires: " dns:db", gates: []corev1.PodSchedulingGate{ours}, container: true},
		"node name":    {spec: `nodeName: one`, container: true, warning: "waits in init mode"},
		"windows":      {spec: `os: {name: windows}`, gates: []corev1.PodSchedulingGate{ours}},
		"as a DaemonSet creates it": {gates: []corev1.PodSchedulingGate{ours}, spec: `
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [one]}]}]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pod := pods.New(namespace(t), needs+c.requires)
			pod.Annotations[names.Mode] = "scheduling"
			fill(t, &pod.Spec, c.spec)
			admit(t, c.warning, pod)
			assert.Equal(t, c.gates, pod.Spec.SchedulingGates)
			assert.Equal(t, c.container, podstate.Container(&pod.Spec) != nil)
			assert.Equal(t, "true", pod.Labels[names.GatedLabel])
		})
	}
}

func TestACopyOfAReleasedPodWaitsAgain(t *testing.T) {
	t.Parallel()
	pod := pods.New(namespace(t), needs)
	require.NoError(t, server.Client.Create(t.Context(), pod))
	pod.Annotations[names.Verdict] = "ready"
	require.NoError(t, server.Client.Update(t.Context(), pod))
	require.Equal(t, "ready", pod.Annotations[names.Verdict])

	copied := pod.DeepCopy()
	copied.ObjectMeta = metav1.ObjectMeta{Namespace: pod.Namespace, Name: "copy", Labels: copied.Labels, Annotations: copied.Annotations}
	require.NoError(t, server.Client.Create(t.Context(), copied))
	assert.NotContains(t, copied.Annotations, names.Verdict)
	assert.Equal(t, pod.Spec, copied.Spec)
}

func TestKubectlDebugCopyHasNoGate(t *testing.T) {
	t.Parallel()
	kubectl, err := tools.Path("kubectl")
	require.NoError(t, err)
	pod := pods.New(namespace(t), needs+" dns:db")
	pod.Annotations[names.Mode] = "scheduling"
	require.NoError(t, server.Client.Create(t.Context(), pod))
	require.NotNil(t, podstate.Container(&pod.Spec))

	output, err := exec.CommandContext(t.Context(), kubectl, "--kubeconfig", server.Kubeconfig(t, server.Config), "--cache-dir", t.TempDir(),
		"-n", pod.Namespace, "debug", pod.Name, "--copy-to=copy", "--image=shell", "--profile=general", "--keep-labels").CombinedOutput()
	require.NoError(t, err, "%s", output)

	var copied corev1.Pod
	require.NoError(t, server.Client.Get(t.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: "copy"}, &copied))
	assert.Empty(t, copied.Spec.InitContainers)
	assert.Empty(t, copied.Spec.SchedulingGates)
	assert.Len(t, copied.Spec.Volumes, len(pod.Spec.Volumes)-1)
	assert.NotContains(t, copied.Labels, names.GatedLabel)
}

// A controller's pod names no namespace; the API server fills it in before admission.
func TestAMountedSecretIsKnownByItsNamespace(t *testing.T) {
	t.Parallel()
	ns := namespace(t)
	inNamespace := kubernetes.NewForConfigOrDie(server.Config).CoreV1().Pods(ns)
	for requirement, gates := range map[string]int{"secret:" + ns + "/db": 1, "secret:other/db": 0} {
		pod := pods.New("", requirement)
		changes["mount"](pod)
		pod, err := inNamespace.Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
		assert.Len(t, pod.Spec.SchedulingGates, gates, requirement)
	}
}
