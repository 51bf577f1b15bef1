package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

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

// sighting is a pod's latest version, and when the watch first showed each step of its release.
type sighting struct {
	*corev1.Pod
	verdictAt  time.Time // its verdict was ready
	releasedAt time.Time // and no scheduling gate was left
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
	if s.verdictAt.IsZero() && strings.HasPrefix(pod.Annotations[names.Verdict], "ready") {
		s.verdictAt = now
	}
	if !s.released() && !s.verdictAt.IsZero() && len(pod.Spec.SchedulingGates) == 0 {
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

// awaitCount waits until exactly n pods of a namespace match.
func (w *podWatch) awaitCount(ctx context.Context, namespace string, n int, match func(sighting) bool) (found []sighting, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if found = w.matching(namespace, match); len(found) == n {
			return found, nil
		}
		// Looking costs time for each pod. The times that are reported do not depend on how often it is done.
		if err := pause(ctx, 10*time.Millisecond+time.Duration(n)*100*time.Microsecond); err != nil {
			return found, fmt.Errorf("%d pods of %s are in the awaited state, not %d: %w", len(found), namespace, n, err)
		}
	}
}

func (w *podWatch) await(ctx context.Context, pod *corev1.Pod, match func(sighting) bool) (sighting, error) {
	found, err := w.awaitCount(ctx, pod.Namespace, 1, func(s sighting) bool { return s.UID == pod.UID && match(s) })
	if err != nil {
		return sighting{}, fmt.Errorf("pod %s: %w", pod.Name, err)
	}
	return found[0], nil
}

// unscheduled describes a pod that no scheduler takes, for cases that concern only the control plane.
func (l *lab) unscheduled(name string, annotations map[string]string) *corev1.Pod {
	pod := l.Pod(name, annotations)
	pod.Spec.SchedulerName = "none"
	return pod
}

func (l *lab) createPods(ctx context.Context, namespace string, n int, describe func(i int) *corev1.Pod) error {
	return inParallel(ctx, n, 16, func(ctx context.Context, i int) error {
		_, err := l.api.CoreV1().Pods(namespace).Create(ctx, describe(i), metav1.CreateOptions{})
		return err
	})
}

// removePods returns once the namespace has none. Deleting a namespace would keep the control plane busy for longer.
func (l *lab) removePods(ctx context.Context, namespace string) error {
	all := func(sighting) bool { return true }
	pods := l.pods.matching(namespace, all)
	err := inParallel(ctx, len(pods), 16, func(ctx context.Context, i int) error {
		return client.IgnoreNotFound(l.api.CoreV1().Pods(namespace).Delete(ctx, pods[i].Name, metav1.DeleteOptions{}))
	})
	if err == nil {
		_, err = l.pods.awaitCount(ctx, namespace, 0, all)
	}
	return err
}
