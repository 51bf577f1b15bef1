package admission_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/pods"
)

func TestAWorkloadThatWaitsForItsOwnServiceIsWarned(t *testing.T) {
	t.Parallel()
	ns := namespace(t)
	warns := func(want string) {
		t.Helper()
		for _, requirement := range []string{"service:peers", "tcp:peers:80"} {
			admit(t, want, newWorkload("StatefulSet", ns, requiring(requirement)), client.DryRunAll)
		}
	}
	warns("")
	server.Create(t, ns, "{apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, publishNotReadyAddresses: true, selector: {app: web}}}")
	warns("web waits for itself")
	server.Create(t, ns, "{apiVersion: v1, kind: Pod, metadata: {name: seed, labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}")
	warns("")
}

func TestAPodThatWaitsForItsOwnProxyIsWarned(t *testing.T) {
	t.Parallel()
	pod := pods.New(namespace(t), "tcp:127.0.0.1:5432")
	pod.Name = "web"
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "cloud-sql-proxy", Image: "proxy"})
	admit(t, "waits for itself (tcp:127.0.0.1:5432)", pod)
}
