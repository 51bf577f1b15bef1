package gates

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestOnlyTheGatesArgumentsAreDecoded(t *testing.T) {
	var pod Pod
	require.NoError(t, json.Unmarshal([]byte(`{"metadata": {"name": "web"}, "status": {"phase": "Pending"}, "spec": {"nodeName": "n",
		"initContainers": [{"name": "readygate", "args": ["a"]}, {"name": "proxy", "restartPolicy": "Always", "env": [{"name": "A"}]}],
		"containers": [{"name": "app", "image": "web:1", "args": ["", ""], "startupProbe": {"exec": {"command": [""]}}}]}}`), &pod))
	assert.Equal(t, corev1.PodSpec{
		NodeName:       "n",
		InitContainers: []corev1.Container{{Name: "readygate", Args: []string{"a"}}, {Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}},
		Containers:     []corev1.Container{{Name: "app", Image: "web:1", StartupProbe: &corev1.Probe{}}},
	}, pod.Spec)
	assert.Equal(t, "web", pod.Name)
	assert.Equal(t, corev1.PodPending, pod.Status.Phase)
}
