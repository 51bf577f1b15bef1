// Package pods plays the webhook's and the kubelet's parts for tests that run neither.
package pods

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/mutate"
)

// New describes a pod with one container and a generated name. With no requirements it has no annotation.
func New(namespace, requirements string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "app-", Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/app:1"}}},
	}
	if requirements != "" {
		pod.Annotations[names.Requires] = requirements
	}
	return pod
}

// Encode returns a value's JSON.
func Encode(t testing.TB, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

// Apply uses the library with which the API server applies a webhook's patch.
func Apply(t testing.TB, pod, patch []byte) []byte {
	t.Helper()
	decoded, err := jsonpatch.DecodePatch(patch)
	require.NoError(t, err)
	patched, err := decoded.Apply(pod)
	require.NoError(t, err, "%s\n%s", pod, patch)
	return patched
}

// InjectJSON returns the pod as the webhook leaves it, and checks that a second pass changes nothing.
func InjectJSON(t testing.TB, pod []byte, o mutate.Options) (patched []byte, warnings []string) {
	t.Helper()
	ops, warnings, err := mutate.Patch(pod, o)
	require.NoError(t, err)
	if len(ops) > 0 {
		pod = Apply(t, pod, Encode(t, ops))
	}
	again, _, err := mutate.Patch(pod, o)
	require.NoError(t, err)
	require.Empty(t, again, "a second pass over %s", pod)
	return pod, warnings
}

// Inject is InjectJSON for a typed pod, which it leaves as it is.
func Inject(t testing.TB, pod *corev1.Pod, o mutate.Options) (patched *corev1.Pod, warnings []string) {
	t.Helper()
	data, warnings := InjectJSON(t, Encode(t, pod), o)
	require.NoError(t, json.Unmarshal(data, &patched))
	return patched, warnings
}

// AssertWarning wants one warning that holds the text, or none if the text is empty.
func AssertWarning(t testing.TB, want string, warnings []string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, warnings)
	} else if assert.Len(t, warnings, 1) {
		assert.Contains(t, warnings[0], want)
	}
}

// Names lists the containers' names.
func Names(containers ...[]corev1.Container) (all []string) {
	for _, list := range containers {
		for _, c := range list {
			all = append(all, c.Name)
		}
	}
	return all
}

// Report writes a pod's phase and its gate's state, as the kubelet would.
func Report(t testing.TB, c client.Client, namespace, name string, phase corev1.PodPhase, gate corev1.ContainerState) {
	t.Helper()
	status := corev1.PodStatus{Phase: phase, InitContainerStatuses: []corev1.ContainerStatus{{Name: names.Container, State: gate}}}
	patch := client.RawPatch(types.StrategicMergePatchType, Encode(t, map[string]any{"status": status}))
	require.NoError(t, c.Status().Patch(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, patch))
}

// Exited is the state of a container that has ended.
func Exited(code int32, message string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Message: message}}
}
