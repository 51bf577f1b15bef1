package apiserver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/apiserver"
)

func TestServerAdmitsAuthorizesAndKeepsItsDataOverARestart(t *testing.T) {
	server, err := apiserver.Start()
	require.NoError(t, err)
	defer func() { assert.NoError(t, server.Stop()) }()
	namespace := server.Namespace(t)
	pods := server.Clientset.CoreV1().Pods(namespace)
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Len(t, pod.Spec.Volumes, 1, "the ServiceAccount plugin adds a token")
	kubeconfig := server.Kubeconfig(t, server.As("alice"))
	watch, err := pods.Watch(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	defer watch.Stop()

	require.NoError(t, server.Restart())

	_, err = pods.Get(t.Context(), "app", metav1.GetOptions{})
	require.NoError(t, err)
	kubectl, err := tools.Path("kubectl")
	require.NoError(t, err)
	out, _ := tools.Command(kubectl, "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "get", "pods").CombinedOutput()
	assert.Contains(t, string(out), `User "alice" cannot list`)
}
