package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/test/fixture"
)

// latch is a dependency that readygate and kubectl wait can both watch: a ConfigMap that gets a key.
type latch struct {
	n    *fixture.Namespace
	name string
}

func newLatch(ctx context.Context, n *fixture.Namespace, name string) (latch, error) {
	return latch{n, name}, n.Create(ctx, fixture.ConfigMap(name))
}

func (l latch) requirement() string { return "configmap:" + l.name + " key=ready" }

func (l latch) kubectlWait() []string {
	return []string{"wait", "configmap/" + l.name, "--for=jsonpath={.data.ready}=yes", "--timeout=10m", "--namespace", l.n.Name}
}

// open returns the time just before the write.
func (l latch) open(ctx context.Context) (time.Time, error) {
	began := time.Now()
	_, err := l.n.Env.Clientset.CoreV1().ConfigMaps(l.n.Name).Patch(ctx, l.name, types.MergePatchType,
		[]byte(`{"data":{"ready":"yes"}}`), metav1.PatchOptions{})
	return began, err
}

// withKubectl gives a pod the usual init container.
func (l latch) withKubectl(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.InitContainers = []corev1.Container{{Name: "wait", Image: kubectlImage, Args: l.kubectlWait()}}
	return pod
}

// latchNamespace returns a namespace whose pods can run kubectl on a latch.
func (l *lab) latchNamespace(ctx context.Context) (*fixture.Namespace, error) {
	if err := l.loadKubectl(ctx); err != nil {
		return nil, err
	}
	n, err := l.NewNamespace(ctx)
	if err != nil {
		return nil, err
	}
	return n, n.Create(ctx, fixture.Role("wait", fixture.Rules("", "configmaps", "get", "list", "watch")), fixture.Binding("default", "Role", "wait"))
}
