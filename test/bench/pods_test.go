package bench

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

// patience is far more than any step needs.
const patience = 5 * time.Minute

// podWatch follows all pods, so that waiting for one costs the API server nothing.
type podWatch struct {
	mu          sync.Mutex
	byNamespace map[string]map[string]sighting
}

// sighting is a pod's latest version.
type sighting struct {
	*corev1.Pod
	releasedAt time.Time // when the watch first showed a ready verdict and no scheduling gate
}

func (s sighting) waiting() bool  { return fixture.Condition(s.Pod).Status == corev1.ConditionFalse }
func (s sighting) released() bool { return !s.releasedAt.IsZero() }
func (s sighting) started() bool  { return fixture.AppStarted(s.Pod) }

func (s sighting) initRunning() bool {
	return len(s.Status.InitContainerStatuses) > 0 && s.Status.InitContainerStatuses[0].State.Running != nil
}

func watchPods(ctx context.Context, api kubernetes.Interface) *podWatch {
	w := &podWatch{byNamespace: map[string]map[string]sighting{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(api.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: w.see, UpdateFunc: func(_, pod any) { w.see(pod) }, DeleteFunc: w.forget},
	})
	go informer.RunWithContext(ctx)
	return w
}

func (w *podWatch) see(object any) {
	pod, now := object.(*corev1.Pod), time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byNamespace[pod.Namespace] == nil {
		w.byNamespace[pod.Namespace] = map[string]sighting{}
	}
	s := w.byNamespace[pod.Namespace][pod.Name]
	s.Pod = pod
	if !s.released() && strings.HasPrefix(pod.Annotations[names.Verdict], "ready") && len(pod.Spec.SchedulingGates) == 0 {
		s.releasedAt = now
	}
	w.byNamespace[pod.Namespace][pod.Name] = s
}

func (w *podWatch) forget(object any) {
	if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byNamespace[name.Namespace], name.Name)
	}
}

func (w *podWatch) matching(namespace string, match func(sighting) bool) (found []sighting) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.byNamespace[namespace] {
		if match(s) {
			found = append(found, s)
		}
	}
	return found
}

// upTo returns the matching pods of a namespace once there are exactly n, or else when the time is up.
func (w *podWatch) upTo(limit time.Duration, namespace string, n int, match func(sighting) bool) []sighting {
	deadline := time.Now().Add(limit)
	for {
		found := w.matching(namespace, match)
		if len(found) == n || time.Now().After(deadline) {
			return found
		}
		// Looking costs time for each pod. The times that are reported do not depend on how often it is done.
		time.Sleep(10*time.Millisecond + time.Duration(n)*100*time.Microsecond)
	}
}

// await returns the pod once it matches, and false if the time is up first.
func (w *podWatch) await(limit time.Duration, pod *corev1.Pod, match func(sighting) bool) (sighting, bool) {
	found := w.upTo(limit, pod.Namespace, 1, func(s sighting) bool { return s.UID == pod.UID && match(s) })
	if len(found) == 0 {
		return sighting{}, false
	}
	return found[0], true
}

// awaitPods wants exactly n pods of a namespace to match.
func (l *lab) awaitPods(namespace string, n int, match func(sighting) bool) []sighting {
	l.b.Helper()
	found := l.pods.upTo(patience, namespace, n, match)
	require.Equal(l.b, n, len(found), "pods of %s in the awaited state", namespace)
	return found
}

// unscheduled describes a pod that no scheduler takes, for cases that concern only the control plane.
func (l *lab) unscheduled(name string, annotations map[string]string) *corev1.Pod {
	pod := l.Pod(name, annotations)
	pod.Spec.SchedulerName = "none"
	return pod
}

func (l *lab) createPods(namespace string, n int, describe func(i int) *corev1.Pod) {
	l.must(inParallel(l.ctx, n, 16, func(ctx context.Context, i int) error {
		_, err := l.api.CoreV1().Pods(namespace).Create(ctx, describe(i), metav1.CreateOptions{})
		return err
	}))
}

// removePods returns once the namespace has none. Deleting a namespace would keep the control plane busy for longer.
func (l *lab) removePods(namespace string) {
	all := func(sighting) bool { return true }
	pods := l.pods.matching(namespace, all)
	l.must(inParallel(l.ctx, len(pods), 16, func(ctx context.Context, i int) error {
		return client.IgnoreNotFound(l.api.CoreV1().Pods(namespace).Delete(ctx, pods[i].Name, metav1.DeleteOptions{}))
	}))
	l.awaitPods(namespace, 0, all)
}
