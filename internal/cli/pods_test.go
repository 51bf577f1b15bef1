package cli

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/mutate"
)

var injection = mutate.Options{Image: "registry.example.com/gate:1"}

// barePod takes annotations as keys and values in turn.
func (s shell) barePod(name string, annotations ...string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{"app": name}, Annotations: map[string]string{}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "registry.example.com/app:1"}}},
	}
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
	original, err := json.Marshal(bare)
	require.NoError(s.t, err)
	operations, _, err := mutate.Patch(original, injection)
	require.NoError(s.t, err)
	encoded, err := json.Marshal(operations)
	require.NoError(s.t, err)
	patch, err := jsonpatch.DecodePatch(encoded)
	require.NoError(s.t, err)
	patched, err := patch.Apply(original)
	require.NoError(s.t, err)

	pod := &corev1.Pod{}
	require.NoError(s.t, json.Unmarshal(patched, pod))
	s.createForThisTest(pod)
	return pod
}

func (s shell) createForThisTest(object client.Object) {
	s.create(object)
	s.t.Cleanup(func() {
		assert.NoError(s.t, client.IgnoreNotFound(server.Client.Delete(context.Background(), object, client.GracePeriodSeconds(0))))
	})
}

// judge writes what the controller would.
func (s shell) judge(pod *corev1.Pod, state verdict.State, reason string, items ...verdict.Item) *corev1.Pod {
	pod.Annotations[names.Verdict] = verdict.Verdict{State: state, Items: items}.String()
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: names.Condition, Status: corev1.ConditionFalse, Reason: reason})
	require.NoError(s.t, server.Client.Status().Update(s.t.Context(), pod))
	return pod
}

func (s shell) reread(pod *corev1.Pod) *corev1.Pod {
	fresh := &corev1.Pod{}
	require.NoError(s.t, server.Client.Get(s.t.Context(), client.ObjectKeyFromObject(pod), fresh))
	return fresh
}

func (s shell) mixedPods() {
	ok := verdict.Item{State: verdict.Ready, Requirement: "rbac:default"}
	s.judge(s.pod("trainer", names.Requires, "rbac:default,crd:poddefaults,configmap:a", names.Mode, "scheduling"), verdict.Waiting, "Waiting", ok,
		verdict.Item{State: verdict.Waiting, Requirement: "crd:poddefaults", Reason: "NotFound", Message: "no CRD has this name", Hint: "Install it."},
		verdict.Item{State: verdict.Waiting, Requirement: "configmap:a", Reason: "NotFound", Message: "it does not exist"})
	s.judge(s.pod("dialler", names.Requires, "rbac:default,tcp:db:5432"), verdict.Ready, "InPodChecks", ok,
		verdict.Item{State: verdict.Waiting, Requirement: "tcp:db:5432", Reason: verdict.ReasonInPodCheck, Message: "checked inside the pod"})
	s.pod("unjudged", names.Requires, "configmap:a")
	s.judge(s.pod("starting", names.Requires, "rbac:default"), verdict.Ready, "Ready", ok)
	s.createForThisTest(s.barePod("plain"))
}

func TestStatus(t *testing.T) {
	t.Parallel()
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
	pod.Status.Phase = corev1.PodFailed
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: names.Container, State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: 124, Message: "timed out\nwaiting  configmap:a"},
	}}}
	require.NoError(t, server.Client.Status().Update(t.Context(), pod))
	s.run("status", "late").golden("status-gave-up")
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

	blind := s.as(rule("list", "pods"), rule("list", "services")).run("status").exits(exitOK)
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
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: names.Container, State: corev1.ContainerState{
		Waiting: &corev1.ContainerStateWaiting{Reason: hostile, Message: hostile},
	}}}
	require.NoError(t, server.Client.Status().Update(t.Context(), pod))

	for _, args := range []string{"status", "status hostile", "status -ojson", "wait object:pods/hostile condition=" + names.Condition + " --timeout=0"} {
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
	assert.Equal(t, corev1.ConditionTrue, conditionOf(released).Status)
	assert.Equal(t, "Released", conditionOf(released).Reason)
	assert.Len(t, released.Status.Conditions, len(queued.Status.Conditions)+1, "other conditions stay")
	assert.Equal(t, bystander.ResourceVersion, s.reread(bystander).ResourceVersion)

	assert.Contains(t, s.run("release", "queued").exits(exitOK).out, "is not waiting")
}

func TestReleaseAllNeedsOnlyToPatchPods(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.mixedPods()
	assert.Contains(t, s.as(rule("list", "pods")).run("release", "--all").exits(exitFailed).err, `cannot patch resource "pods"`)

	s.as(rule("list,patch", "pods")).run("release", "--all", "-ojson").golden("release-json")
	assert.Equal(t, "ready", s.reread(s.barePod("dialler")).Annotations[names.Verdict], "in-pod checks are skipped too")
	assert.Empty(t, s.reread(s.barePod("trainer")).Spec.SchedulingGates)
	assert.Contains(t, s.run("status").exits(exitOK).err, "No pod is waiting")
}

func TestARunningPodIsHeldOnlyWhileItsGateRunsAgain(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for name, gate := range map[string]corev1.ContainerState{
		"rebooted": {Running: &corev1.ContainerStateRunning{}},
		"serving":  {Terminated: &corev1.ContainerStateTerminated{}},
	} {
		pod := s.pod(name, names.Requires, "tcp:db:5432")
		pod.Status.Phase = corev1.PodRunning
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: names.Container, State: gate}}
		s.judge(pod, verdict.Ready, "InPodChecks", verdict.Item{State: verdict.Ready, Requirement: "tcp:db:5432"})
	}
	assert.Equal(t, "pod "+s.namespace+"/rebooted released\n", s.run("release", "--all").exits(exitOK).out)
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
