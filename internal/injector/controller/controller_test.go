package controller

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
	"ready.io/readygate/test/webhooks"
)

func TestAPodIsHeldUntilAllHoldTogether(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, configmap:b", onNode)
	s.patch(json.RawMessage(`{"status": {"conditions": [{"type": "example.com/Other", "status": "True"}]}}`), "status")
	p := s.until("both listed", blockedBy("configmap:a", "configmap:b"))
	assert.Equal(t, corev1.ConditionFalse, p.Condition.Status)
	s.untilEvent("Normal", podstate.ReasonWaiting, "configmap:b")

	s.provide("a")
	s.until("only b", blockedBy("configmap:b"))
	s.withdraw("a")
	s.provide("b")
	s.until("only a", blockedBy("configmap:a"))

	s.provide("a")
	p = s.untilReason(podstate.ReasonReady)
	assert.Regexp(t, `^ready\nok       configmap:a: after \d+s\nok       configmap:b: after \d+s$`, p.Annotations[names.Verdict])
	assert.Len(t, s.get().Status.Conditions, 2, "the other condition stays")
	s.untilEvent("Normal", podstate.ReasonReady, "met")
}

func TestInitModeReleasesOnlyOnceThereIsANode(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a")
	s.until("held", blockedBy("configmap:a"))
	s.provide("a")
	p := s.until("no blockers", blockedBy())
	assert.Contains(t, p.Condition.Message, "when the pod has a node")
	s.bind()
	s.untilReason(podstate.ReasonReady)
}

func TestSchedulingModeWaitsToBeTheLastGate(t *testing.T) {
	t.Parallel()
	const other = "kueue.x-k8s.io/admission"
	s := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "2"), ownedBy("ReplicaSet", "web"), gatedBy(other))
	clock := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "3"))
	assert.Contains(t, s.until("held", blockedBy("configmap:a")).Condition.Message, other)
	clock.untilReason(podstate.ReasonTimedOut)
	s.provide("a")
	p := s.until("nothing blocks", blockedBy())
	assert.Equal(t, podstate.ReasonQueued, p.Condition.Reason)
	assert.Len(t, s.get().Spec.SchedulingGates, 2)

	s.withdraw("a")
	admitted := time.Now()
	s.removeGate(other)
	assert.True(t, s.untilReason(podstate.ReasonTimedOut).SchedulingGated)
	assert.GreaterOrEqual(t, time.Since(admitted), 2*time.Second, "the time-out did not run in the queue")
	s.provide("a")
	assert.Equal(t, podstate.ReasonReady, s.until("lifted", lifted).Condition.Reason)
}

func TestAGateThatMustBeLastIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	theirs := []corev1.PodSchedulingGate{{Name: "ApplicationAwareQuotaGate"}}
	s := newSubject(t, "configmap:a", scheduling, func(p *corev1.Pod) { p.Spec.SchedulingGates = theirs })
	s.until("held", blockedBy("configmap:a"))
	s.provide("a")
	s.until("lifted", lifted)
	assert.Equal(t, theirs, s.get().Spec.SchedulingGates)
}

func TestSameNodeIsCheckedAfterTheSchedulingGateIsLifted(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, daemonset:agent node=same", scheduling)
	assert.True(t, s.until("held", blockedBy("configmap:a", "daemonset:agent node=same")).SchedulingGated)
	s.provide("a")
	assert.Equal(t, verdict.Waiting, s.until("lifted", lifted).Verdict.State)
	s.bind()
	s.until("the DaemonSet is looked for", func(p *podstate.Pod) bool {
		return blockedBy("daemonset:agent node=same")(p) && p.Verdict.Items[1].Reason != verdict.ReasonNotScheduled
	})
}

func TestStableForStartsAgainWhenADependencyIsRecreated(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, configmap:b", onNode, annotated(names.StableFor, "3s"))
	s.provide("a")
	s.until("held", blockedBy("configmap:b"))
	s.provide("b")
	s.untilReason(podstate.ReasonStabilising)
	s.withdraw("a")
	broke := time.Now()
	s.provide("a")
	s.untilReason(podstate.ReasonReady)
	assert.GreaterOrEqual(t, time.Since(broke), 3*time.Second)
}

func TestAReleaseByHandIsFinal(t *testing.T) {
	t.Parallel()
	other := corev1.PodSchedulingGate{Name: "example.com/quota"}
	s := newSubject(t, "configmap:never", scheduling, gatedBy(other.Name))
	held := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Verdict, "ready")
	p := s.until("lifted", lifted)
	assert.Equal(t, podstate.ReasonReleased, p.Condition.Reason)
	assert.Equal(t, []corev1.PodSchedulingGate{other}, s.get().Spec.SchedulingGates)

	_, err := must(cluster.NewPods(server.Config)).Patch(t.Context(), held, held.SetState(held.State(time.Now()), time.Now()))
	assert.True(t, apierrors.IsConflict(err), "a late waiting patch: %v", err)
}

func TestAVerdictNeverLandsOnANamesake(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	earlier := s.until("held", blockedBy("configmap:never"))
	earlier.UID = "of-a-deleted-pod"
	release := earlier.StateWith(verdict.Verdict{State: verdict.Ready}, earlier.Condition, time.Now())
	_, err := must(cluster.NewPods(server.Config)).Patch(t.Context(), earlier, earlier.SetState(release, time.Now()))
	require.ErrorContains(t, err, "uid")
	assert.Equal(t, verdict.Waiting, podstate.Of(s.get()).Verdict.State)
}

func TestAnEditedAnnotationBlocksVisiblyUntilMended(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	s.provide("a")
	s.annotate(names.Requires, "configmap:a, servcie:db")
	assert.Contains(t, s.untilReason(podstate.ReasonInvalid).Condition.Message, "service")
	s.untilEvent("Warning", podstate.ReasonInvalid, "servcie")

	s.annotate(names.Requires, `pod:"app in (db"`)
	s.until("a bad selector does not fail it", blockedBy(`pod:"app in (db"`))

	s.annotate(names.Requires, "configmap:a, tcp:db:5432")
	s.untilMessage("added after")

	s.annotate(names.Requires, "configmap:a")
	s.untilReason(podstate.ReasonReady)
}

func TestInPodChecksKeepTheConditionFalseUntilTheGatePasses(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "https://user:hunter2@db/health", onNode)
	p := s.untilReason(podstate.ReasonInPodChecks)
	assert.Equal(t, verdict.Ready, p.Verdict.State)
	assert.False(t, p.Verdict.ByHand())
	assert.Contains(t, p.Condition.Message, "kubectl logs -n "+s.namespace+" "+s.name+" -c readygate")
	assert.NotContains(t, p.Condition.Message+p.Annotations[names.Verdict], "hunter2")

	s.report(corev1.PodRunning, pods.Exited(0, ""))
	assert.Empty(t, verdict.Blockers(s.untilReason(podstate.ReasonReady).Verdict.Items))
}

func TestAPodThatNeedsItsOwnJobFails(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "job:migrate", onNode, runsOnce, ownedBy("Job", "migrate"))
	assert.Equal(t, verdict.Failed, s.untilReason(podstate.ReasonFailed).Verdict.State)
	s.untilEvent("Warning", podstate.ReasonFailed, "job:migrate")

	unscheduled := newSubject(t, "job:migrate", scheduling, runsOnce, ownedBy("Job", "migrate"))
	assert.Equal(t, corev1.PodFailed, unscheduled.untilReason(podstate.ReasonFailed).Phase)
}

func TestAMutatingHookThatWasDownIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "webhook:sidecars", onNode)
	s.until("held", blockedBy("webhook:sidecars"))
	configuration := webhooks.Hook{
		Name: "sidecars.example.com", Rule: webhooks.On("pods", admissionv1.Create), Namespace: s.namespace,
		To: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: s.namespace, Name: "absent"}},
	}.Mutating("sidecars")
	configuration.Webhooks[0].FailurePolicy = new(admissionv1.Ignore)
	require.NoError(t, server.Client.Create(t.Context(), configuration))
	s.untilEvent("Warning", "MutationMayBeMissing", "webhook:sidecars")
}

func TestOneTenantsAnswerIsNotSharedWithAnother(t *testing.T) {
	t.Parallel()
	owner := newSubject(t, "configmap:private, configmap:never", onNode)
	owner.provide("private")
	owner.until("its own map is seen", blockedBy("configmap:never"))

	existing := newSubject(t, "configmap:"+owner.namespace+"/private", onNode)
	missing := create(t, injected(t, existing.namespace, "configmap:"+owner.namespace+"/never", onNode))
	refused := existing.untilReason(podstate.ReasonWaiting).Verdict.Items[0]
	assert.Contains(t, refused.Hint, "Grant it: kubectl")
	assert.Equal(t, refused.Reason, missing.untilReason(podstate.ReasonWaiting).Verdict.Items[0].Reason)
}

func TestAPodThatLosesItsLabelIsStillReleased(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))
	s.patch(json.RawMessage(`{"metadata": {"labels": {"ready.io/gated": null}}}`))
	s.until("labelled again", func(p *podstate.Pod) bool { return p.Labels[names.GatedLabel] == "true" })
	s.provide("a")
	s.until("lifted", lifted)
}

func TestEditingTheVerdictsFirstLineIsNotRecordedAsAPass(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	held := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Verdict, strings.Replace(held.Annotations[names.Verdict], "waiting", "ready", 1))
	assert.Len(t, verdict.Blockers(s.untilReason(podstate.ReasonReleased).Verdict.Items), 1)
}

func TestALabelDecidesWhetherAPodIsBehindAServiceOfItsSet(t *testing.T) {
	t.Parallel()
	ns := server.Namespace(t)
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "db"},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": "db"}, Ports: []corev1.ServicePort{{Port: 5432}}},
	}
	require.NoError(t, server.Client.Create(t.Context(), service))
	s := create(t, injected(t, ns, "object:services/*", scheduling))
	s.until("held", blockedBy("object:services/*"))
	s.patch(json.RawMessage(`{"metadata": {"labels": {"app": "db"}}}`))
	s.until("not waiting for its own Service", func(p *podstate.Pod) bool { return strings.Contains(p.Annotations[names.Verdict], "AllIdle") })
}

func TestASetIsFollowedAsItGrowsAndThePodSaysHowLongItWaited(t *testing.T) {
	t.Parallel()
	ns := server.Namespace(t)
	server.ConfigMap(t, ns, "there", nil)
	s := create(t, injected(t, ns, "namespace:"+ns+" configmap:there", scheduling))
	s.untilMessage(`\[NoWorkloads\]`)
	s.apply(job("migrate", "", ""))
	s.untilMessage("1 of 1 object not ready: job:" + ns + "/migrate")
	_, err := server.Clientset.BatchV1().Jobs(ns).Patch(t.Context(), "migrate", types.MergePatchType, []byte(`{"spec":{"suspend":true}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	s.untilMessage(`\[AllIdle\]`)
	s.apply(job("seed", "", ""))
	_, err = server.Clientset.BatchV1().Jobs(ns).Patch(t.Context(), "seed", types.MergePatchType, []byte(`{"status": {"startTime": "2020-01-01T00:00:00Z",
		"completionTime": "2020-01-01T00:01:00Z", "conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)

	items := s.until("lifted", lifted).Verdict.Items
	assert.Positive(t, items[0].Waited)
	assert.Zero(t, items[1].Waited)
	s.untilEvent("Normal", "Ready", "It waited "+items[0].Waited.String()+" for namespace:"+ns)
	s.untilEvent("Normal", "NotWaitedFor", "is suspended")
}
