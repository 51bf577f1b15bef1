package admission_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAWorkloadThatWaitsForItsOwnServiceIsWarned(t *testing.T) {
	t.Parallel()
	ns, web := namespace(t), map[string]string{"app": "web"}
	warns := func(want string) {
		t.Helper()
		for _, requirement := range []string{"service:peers", "tcp:peers:80"} {
			warnings, err := create(t.Context(), newWorkload("StatefulSet", ns, requiring(requirement)), client.DryRunAll)
			require.NoError(t, err)
			assertWarning(t, want, warnings)
		}
	}
	warns("")
	require.NoError(t, server.Client.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "peers"},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: web},
	}))
	warns("web waits for itself")
	require.NoError(t, server.Client.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "seed", Labels: web},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}))
	warns("")
}

func TestAPodThatWaitsForItsOwnProxyIsWarned(t *testing.T) {
	t.Parallel()
	warnings, err := create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace(t), Name: "web", Annotations: requiring("tcp:127.0.0.1:5432")},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}, {Name: "cloud-sql-proxy", Image: "proxy"}}},
	})
	require.NoError(t, err)
	assertWarning(t, "waits for itself (tcp:127.0.0.1:5432)", warnings)
}
