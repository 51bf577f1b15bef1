package bench

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/test/fixture"
)

// latch is a dependency that readygate and kubectl wait can both watch: a ConfigMap that gets a key.
type latch struct{ namespace, name string }

func (l *lab) newLatch(n *fixture.Namespace) latch {
	name := l.newName()
	l.must(n.Create(l.ctx, fixture.ConfigMap(name)))
	return latch{n.Name, name}
}

func (l latch) requirement() string { return "configmap:" + l.name + " key=ready" }

// open returns the time just before the write.
func (l *lab) open(which latch) time.Time {
	began := time.Now()
	_, err := l.api.CoreV1().ConfigMaps(which.namespace).Patch(l.ctx, which.name, types.MergePatchType,
		[]byte(`{"data":{"ready":"yes"}}`), metav1.PatchOptions{})
	l.must(err)
	return began
}

// withKubectl gives a pod the usual init container.
func (l latch) withKubectl(pod *corev1.Pod) *corev1.Pod {
	args := []string{"wait", "configmap/" + l.name, "--for=jsonpath={.data.ready}=yes", "--timeout=10m", "--namespace", l.namespace}
	pod.Spec.InitContainers = []corev1.Container{{Name: "wait", Image: kubectlImage, Args: args}}
	return pod
}

// latchNamespace returns a namespace whose pods can run kubectl on a latch.
func (l *lab) latchNamespace() *fixture.Namespace {
	l.loadKubectl()
	return l.namespace(fixture.Role("wait", fixture.Rules("", "configmaps", "get", "list", "watch")), fixture.Binding("default", "Role", "wait"))
}
