package controller

import (
	"context"
	"encoding/json"
	"log"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/pods"
)

const (
	patience = time.Minute
	tick     = 20 * time.Millisecond
)

var (
	server  *apiserver.Server
	metrics = NewMetrics(prometheus.NewRegistry())
	resign  func()
)

func TestMain(m *testing.M) {
	apiserver.Main(&server, func() int {
		lead(nil)
		defer func() { resign() }() // a test may have begun another term
		return m.Run()
	})
}

// lead starts a term. Tests that end one must not be parallel.
func lead(memory *budget.Budget) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := Run(ctx, server.Config, Options{Log: logr.Discard(), Metrics: metrics, Budget: memory}); err != nil {
			log.Fatal(err)
		}
	}()
	resign = func() { cancel(); <-done }
}

// subject is a pod under test. With no kubelet or scheduler, the test plays their parts.
type subject struct {
	t               *testing.T
	namespace, name string
}

type shape func(*corev1.Pod)

func annotated(key, value string) shape { return func(p *corev1.Pod) { p.Annotations[key] = value } }
func onNode(p *corev1.Pod)              { p.Spec.NodeName = "node" }
func scheduling(p *corev1.Pod)          { p.Annotations[names.Mode] = "scheduling" }
func runsOnce(p *corev1.Pod)            { p.Spec.RestartPolicy = corev1.RestartPolicyNever }

func gatedBy(name string) shape {
	return func(p *corev1.Pod) {
		p.Spec.SchedulingGates = append(p.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: name})
	}
}

func ownedBy(kind, name string) shape {
	return func(p *corev1.Pod) {
		apiVersion := map[string]string{"Job": "batch/v1", "ReplicaSet": "apps/v1"}[kind]
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "owner", Controller: new(true)}}
	}
}

func injected(t *testing.T, namespace, requirements string, shapes ...shape) *corev1.Pod {
	p := pods.New(namespace, requirements)
	p.Spec.RestartPolicy = corev1.RestartPolicyAlways
	for _, s := range shapes {
		s(p)
	}
	p, _ = pods.Inject(t, p, mutate.Options{Image: "gate"})
	return p
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(t *testing.T, p *corev1.Pod) subject {
	require.NoError(t, server.Client.Create(t.Context(), p))
	return subject{t, p.Namespace, p.Name}
}

func newSubject(t *testing.T, requirements string, shapes ...shape) subject {
	return create(t, injected(t, server.Namespace(t), requirements, shapes...))
}

func (s subject) get() *corev1.Pod {
	return must(server.Clientset.CoreV1().Pods(s.namespace).Get(context.Background(), s.name, metav1.GetOptions{}))
}

func (s subject) until(what string, reached func(*podstate.Pod) bool) *podstate.Pod {
	s.t.Helper()
	var p *podstate.Pod
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		p = podstate.Of(s.get())
		assert.True(c, reached(p), "%s\nverdict: %s\ncondition: %v", what, p.Annotations[names.Verdict], p.Condition)
	}, patience, tick)
	return p
}

func (s subject) untilReason(reason string) *podstate.Pod {
	s.t.Helper()
	return s.until("reason "+reason, func(p *podstate.Pod) bool { return p.Condition.Reason == reason })
}

func (s subject) untilMessage(pattern string) {
	s.t.Helper()
	s.until("message "+pattern, func(p *podstate.Pod) bool { return regexp.MustCompile(pattern).MatchString(p.Condition.Message) })
}

func (s subject) untilEvent(kind, reason, text string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		var seen []string
		for _, e := range must(server.Clientset.CoreV1().Events(s.namespace).List(context.Background(), metav1.ListOptions{})).Items {
			if e.InvolvedObject.Name == s.name && e.Type == kind && e.Reason == reason {
				seen = append(seen, e.Message)
			}
		}
		assert.Contains(c, strings.Join(seen, "\n"), text)
	}, patience, tick)
}

func (s subject) patch(body any, subresource ...string) {
	_, err := server.Clientset.CoreV1().Pods(s.namespace).Patch(s.t.Context(), s.name, types.StrategicMergePatchType,
		must(json.Marshal(body)), metav1.PatchOptions{}, subresource...)
	require.NoError(s.t, err)
}

func (s subject) annotate(key, value string) {
	s.patch(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}})
}

func (s subject) removeGate(name string) {
	s.patch(json.RawMessage(`{"spec": {"schedulingGates": [{"$patch": "delete", "name": "` + name + `"}]}}`))
}

func (s subject) bind() {
	require.NoError(s.t, server.Clientset.CoreV1().Pods(s.namespace).Bind(s.t.Context(), &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: s.name}, Target: corev1.ObjectReference{Kind: "Node", Name: "node"},
	}, metav1.CreateOptions{}))
}

func (s subject) report(phase corev1.PodPhase, gate corev1.ContainerState) {
	pods.Report(s.t, server.Client, s.namespace, s.name, phase, gate)
}

func running() corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

func (s subject) provide(name string) { server.ConfigMap(s.t, s.namespace, name, nil) }

func (s subject) withdraw(name string) {
	require.NoError(s.t, server.Clientset.CoreV1().ConfigMaps(s.namespace).Delete(s.t.Context(), name, metav1.DeleteOptions{}))
}

func lifted(p *podstate.Pod) bool { return !p.SchedulingGated }

func blockedBy(requirements ...string) func(*podstate.Pod) bool {
	return func(p *podstate.Pod) bool {
		var blockers []string
		for _, item := range verdict.Blockers(p.Verdict.Items) {
			blockers = append(blockers, item.Requirement)
		}
		return p.Verdict.State == verdict.Waiting && assert.ObjectsAreEqual(requirements, blockers)
	}
}
