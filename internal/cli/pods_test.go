package cli

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/injector/controller"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/pods"
)

var injection = mutate.Options{Image: "registry.example.com/gate:1"}

// barePod takes annotations as keys and values in turn.
func (s shell) barePod(name string, annotations ...string) *corev1.Pod {
	pod := pods.New(s.namespace, "")
	pod.GenerateName, pod.Name, pod.Labels = "", name, map[string]string{"app": name}
	for i := 0; i < len(annotations); i += 2 {
		pod.Annotations[annotations[i]] = annotations[i+1]
	}
	return pod
}

// pod creates a pod as the webhook would leave it. No injector runs.
func (s shell) pod(name string, annotations ...string) *corev1.Pod {
	return s.inject(s.barePod(name, annotations...))
}

func (s shell) inject(bare *corev1.Pod) *corev1.Pod {
	pod, _ := pods.Inject(s.t, bare, injection)
	s.createForThisTest(pod)
	return pod
}

func (s shell) createForThisTest(object client.Object) {
	s.create(object)
	s.t.Cleanup(func() {
		assert.NoError(s.t, client.IgnoreNotFound(server.Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))))
	})
}

// control runs the real controller until the test ends or stop is called. Such a test must not be parallel.
func control(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- controller.Run(ctx, server.Config, controller.Options{Metrics: controller.NewMetrics(prometheus.NewRegistry())})
	}()
	stop = sync.OnceFunc(func() { cancel(); assert.NoError(t, <-done) })
	t.Cleanup(stop)
	return stop
}

// scheduled is pod, on a node. With no kubelet, the test plays its part with report.
func (s shell) scheduled(name string, annotations ...string) *corev1.Pod {
	pod := s.barePod(name, annotations...)
	pod.Spec.NodeName = "node"
	return s.inject(pod)
}

func (s shell) report(pod *corev1.Pod, phase corev1.PodPhase, gate corev1.ContainerState) {
	pods.Report(s.t, server.Client, pod.Namespace, pod.Name, phase, gate)
}

// judged waits until the controller has given the pod's condition this reason.
func (s shell) judged(pod *corev1.Pod, reason string) (c podstate.Condition) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		c = podstate.Of(s.reread(pod)).Condition
		assert.Equal(t, reason, c.Reason, c.Message)
	}, patience, tick)
	return c
}

func (s shell) reread(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{}
	require.NoError(s.t, server.Client.Get(s.t.Context(), client.ObjectKeyFromObject(pod), fresh))
	return fresh
}

func (s shell) mixedPods() {
	stop := control(s.t)
	s.configMap("there")
	s.judged(s.pod("trainer", names.Requires, "configmap:there,crd:poddefaults,configmap:a", names.Mode, "scheduling"), "Waiting")
	s.judged(s.scheduled("dialler", names.Requires, "configmap:there,tcp:db:5432"), "InPodChecks")
	s.judged(s.scheduled("starting", names.Requires, "configmap:there"), "Ready")
	stop()
	s.pod("unjudged", names.Requires, "configmap:a")
	s.createForThisTest(s.barePod("plain"))
}

func TestStatus(t *testing.T) {
	s := newShell(t)
	s.run("status").golden("status-empty")
	assert.JSONEq(t, `{"pods":[],"deadlocks":[]}`, s.run("status", "-ojson").exits(exitOK).out)

	s.mixedPods()
	s.run("status").golden("status")
	s.run("status", "-ojson").golden("status-json")
	s.run("status", "pod/trainer").golden("status-pod")
	assert.Contains(t, s.run("status", "starting").exits(exitOK).out, "is not waiting: Ready")
	assert.Contains(t, s.run("status", "plain").exits(exitOK).out, "is not waiting: NotGated")
	s.run("status", "gone").failsWithOneLine(exitFailed, `pods "gone" not found in namespace `+s.namespace)
	s.as().run("status", "trainer").failsWithOneLine(exitFailed, `cannot get resource "pods"`)
}

func TestStatusTellsWhyAPodGaveUp(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	pod := s.pod("late", names.Requires, "configmap:a", names.Timeout, "5s")
	s.report(pod, corev1.PodFailed, pods.Exited(124, "timed out\nwaiting  configmap:a"))
	s.run("status", "late").golden("status-gave-up")
}

func TestStatusAgreesWithTheController(t *testing.T) {
	s := newShell(t)
	control(t)
	there := s.configMap("there")
	status := func(pod *corev1.Pod) string { return s.run("status", pod.Name).exits(exitOK).out }

	pod := s.pod("nodeless", names.Requires, "configmap:there")
	s.judged(pod, "WaitingForNode")
	assert.Contains(t, status(pod), "Waiting for a node")
	assert.NotContains(t, status(pod), "injector")

	pod = s.scheduled("unpullable", names.Requires, "configmap:there")
	s.judged(pod, "Ready")
	s.report(pod, corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such host"}})
	assert.Equal(t, corev1.ConditionFalse, s.judged(pod, "GateNotRunning").Status)
	assert.Regexp(t, "(?s)has been waiting .*: GateNotRunning.*gate:1: no such host", status(pod))
	assert.Regexp(t, "problem +gates: .*/unpullable: ImagePullBackOff", s.run("doctor").exits(exitFailed).out)
	s.report(pod, corev1.PodRunning, pods.Exited(0, ""))
	s.judged(pod, "Ready")
	assert.NotContains(t, s.run("doctor").out, "gates:")
	require.NoError(t, server.Client.Delete(t.Context(), there))
	assert.Regexp(t, "As of "+podstate.Of(s.reread(pod)).ChangedAt.UTC().Format(time.RFC3339)+".*\nok +configmap:there", status(pod))

	pod = s.pod("impatient", names.Requires, "configmap:a", names.Mode, "scheduling", names.Timeout, "1", names.OnTimeout, "start")
	s.judged(pod, "TimedOut")
	assert.Regexp(t, "(?s): TimedOut.*waiting  configmap:a.*started anyway", status(pod))

	pod = s.scheduled("newer", names.Requires, "configmap:here")
	s.configMap("here")
	s.judged(pod, "Ready")
	s.report(pod, corev1.PodPending, pods.Exited(2, "Cannot wait: argument --new"))
	s.judged(pod, "InvalidRequirements")
	assert.Contains(t, s.run("release", "newer").out, "released")

	pod = s.scheduled("refused", names.Requires, "tcp:db:5432", names.Timeout, "1", names.OnTimeout, "start")
	s.judged(pod, "InPodChecks")
	s.report(pod, corev1.PodRunning, pods.Exited(0, "Timed out\nwaiting  tcp:db:5432: nothing listens [ConnectionRefused]"))
	assert.Contains(t, s.judged(pod, "TimedOut").Message, "tcp:db:5432: nothing listens [ConnectionRefused]")
	assert.Regexp(t, `(?s)is not waiting: TimedOut.*\nwaiting  tcp:db:5432: nothing listens \[ConnectionRefused\]\n`, status(pod))
}

func TestStatusNamesDeadlocks(t *testing.T) {
	t.Parallel()
	s, far := newShell(t), newShell(t)
	s.pod("hen", names.Requires, "pod:app=egg in="+far.namespace)
	far.pod("egg", names.Requires, "pod:"+s.namespace+"/hen")
	s.pod("farmer", names.Requires, "pod:hen")

	r := s.run("status").exits(exitFailed)
	r.out = strings.ReplaceAll(r.out, far.namespace, "test-11111")
	r.golden("status-deadlock")
	assert.NotContains(t, s.run("status", "farmer").exits(exitOK).out, "Deadlock")

	blind := s.as(apiserver.Rule("list", "pods"), apiserver.Rule("list", "services")).run("status").exits(exitOK)
	assert.Contains(t, blind.err, "warning: a deadlock may have been missed")

	other := far.barePod("other-egg")
	other.Labels["app"] = "egg"
	far.createForThisTest(other)
	assert.NotContains(t, s.run("status").exits(exitOK).out, "Deadlock")
}

func TestNoControlCharacterReachesTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b[2J\u009b31m\a\u202e\x7f"
	s := newShell(t)
	pod := s.pod("hostile", names.Requires, "configmap:a")
	pod.Annotations[names.Verdict] = "waiting\nwaiting  configmap:a" + hostile + ": marker" + hostile + " [Reason]\n         hint" + hostile
	pod.Status.Conditions = []corev1.PodCondition{{Type: names.Condition, Status: corev1.ConditionFalse, Reason: "marker" + hostile, Message: hostile}}
	require.NoError(t, server.Client.Status().Update(t.Context(), pod))
	s.report(s.pod("stuck", names.Requires, "configmap:a"), corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: hostile, Message: "marker" + hostile}})

	for _, args := range []string{"status", "status hostile", "status stuck", "doctor", "status -ojson", "wait object:pods/hostile condition=" + names.Condition + " --timeout=0"} {
		r := s.run(strings.Fields(args)...)
		assert.Contains(t, r.out+r.err, "marker", args)
		assert.NotRegexp(t, "[\x1b\u009b\a\u202e\x7f]", r.out+r.err, args)
	}
	assert.True(t, json.Valid([]byte(s.run("status", "-ojson").out)))
}

func TestRelease(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	bare := s.barePod("queued", names.Requires, "configmap:a", names.Mode, "scheduling")
	theirs := []corev1.PodSchedulingGate{{Name: "example.com/quota"}}
	bare.Spec.SchedulingGates = theirs
	queued := s.inject(bare)
	require.Len(t, queued.Spec.SchedulingGates, 2)
	bystander := s.pod("bystander", names.Requires, "configmap:a")

	s.run("release", "gone", "pod/queued").golden("release")
	released := s.reread(queued)
	assert.Equal(t, "ready", released.Annotations[names.Verdict])
	assert.Equal(t, theirs, released.Spec.SchedulingGates)
	assert.Equal(t, corev1.ConditionTrue, podstate.Of(released).Condition.Status)
	assert.Equal(t, "Released", podstate.Of(released).Condition.Reason)
	assert.Len(t, released.Status.Conditions, len(queued.Status.Conditions)+1, "other conditions stay")
	assert.Equal(t, bystander.ResourceVersion, s.reread(bystander).ResourceVersion)

	assert.Contains(t, s.run("release", "queued").exits(exitOK).out, "is not waiting")
}

func TestReleaseAllNeedsOnlyToPatchPods(t *testing.T) {
	s := newShell(t)
	s.mixedPods()
	assert.Contains(t, s.as(apiserver.Rule("list", "pods")).run("release", "--all").exits(exitFailed).err, `cannot patch resource "pods"`)

	s.as(apiserver.Rule("list,patch", "pods")).run("release", "--all", "-ojson").golden("release-json")
	assert.Equal(t, "ready", s.reread(s.barePod("dialler")).Annotations[names.Verdict], "in-pod checks are skipped too")
	assert.Empty(t, s.reread(s.barePod("trainer")).Spec.SchedulingGates)
	assert.Contains(t, s.run("status").exits(exitOK).err, "No pod is waiting")
}

func TestARunningPodIsHeldOnlyWhileItsGateRunsAgain(t *testing.T) {
	s := newShell(t)
	control(t)
	for name, gate := range map[string]corev1.ContainerState{
		"rebooted": {Running: &corev1.ContainerStateRunning{}},
		"stuck":    {Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no such host"}},
		"serving":  {Terminated: &corev1.ContainerStateTerminated{}},
	} {
		pod := s.scheduled(name, names.Requires, "tcp:db:5432")
		s.judged(pod, "InPodChecks")
		s.report(pod, corev1.PodRunning, gate)
	}
	assert.Equal(t, "pod "+s.namespace+"/rebooted released\npod "+s.namespace+"/stuck released\n", s.run("release", "--all").exits(exitOK).out)
}

// Not parallel: it reaches into every namespace.
func TestAllNamespaces(t *testing.T) {
	s, far := newShell(t), newShell(t)
	s.pod("near", names.Requires, "configmap:a")
	pod := far.pod("far", names.Requires, "configmap:a")

	s.run("release", "--all").exits(exitOK)
	assert.Regexp(t, "^NAMESPACE .*\n"+far.namespace+" +far .*\n$", s.run("status", "-A").exits(exitOK).out)
	s.run("release", "--all", "-A").exits(exitOK)
	assert.Equal(t, "ready", far.reread(pod).Annotations[names.Verdict])
}

func TestStatusNamesABlockerThatHasBeenTried(t *testing.T) {
	untried := verdict.Item{State: verdict.Waiting, Requirement: `exec:"/check"`, Reason: verdict.ReasonInPodCheck}
	tried := verdict.Item{State: verdict.Waiting, Requirement: "redis://cache", Reason: "NameNotFound"}
	rows := statusTable([]podStatus{{Requirements: []verdict.Item{untried, tried}}, {Requirements: []verdict.Item{untried}}}, false)
	assert.Contains(t, rows[1], "redis://cache [NameNotFound] and 1 more")
	assert.Contains(t, rows[2], `exec:"/check" [InPodCheck]`)
}
