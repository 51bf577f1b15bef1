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

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

func TestAPodIsHeldUntilAllHoldTogether(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, configmap:b", onNode)
	s.patch(struct {
		Status corev1.PodStatus `json:"status"`
	}{corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: "example.com/Other", Status: corev1.ConditionTrue}}}}, "status")
	p := s.until("both listed", blockedBy("configmap:a", "configmap:b"))
	assert.Equal(t, corev1.ConditionFalse, p.condition.status)
	s.untilEvent("Normal", reasonWaiting, "configmap:b")

	s.provide("a")
	s.until("only b", blockedBy("configmap:b"))
	s.withdraw("a")
	s.provide("b")
	s.until("only a", blockedBy("configmap:a"))

	s.provide("a")
	p = s.untilReason(reasonReady)
	assert.Equal(t, "ready\nok       configmap:a\nok       configmap:b", p.Annotations[names.Verdict])
	assert.Len(t, s.get().Status.Conditions, 2, "the other condition stays")
	s.untilEvent("Normal", reasonReady, "met")
}

func TestInitModeReleasesOnlyOnceThereIsANode(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a")
	s.until("held", blockedBy("configmap:a"))
	s.provide("a")
	p := s.until("no blockers", blockedBy())
	assert.Contains(t, p.condition.message, "when the pod has a node")
	s.bind()
	s.untilReason(reasonReady)
}

func TestSchedulingModeWaitsToBeTheLastGate(t *testing.T) {
	t.Parallel()
	other := corev1.PodSchedulingGate{Name: "kueue.x-k8s.io/admission"}
	s := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "2"), ownedBy("ReplicaSet", "web"),
		func(p *corev1.Pod) { p.Spec.SchedulingGates = append(p.Spec.SchedulingGates, other) })
	clock := newSubject(t, "configmap:a", scheduling, annotated(names.Timeout, "3"))
	assert.Contains(t, s.until("held", blockedBy("configmap:a")).condition.message, other.Name)
	clock.untilReason(reasonTimedOut)
	s.provide("a")
	p := s.until("nothing blocks", blockedBy())
	assert.Equal(t, reasonQueued, p.condition.reason)
	assert.Len(t, s.get().Spec.SchedulingGates, 2)

	s.withdraw("a")
	admitted := time.Now()
	s.patch(json.RawMessage(`{"spec": {"schedulingGates": [{"$patch": "delete", "name": "` + other.Name + `"}]}}`))
	assert.True(t, s.untilReason(reasonTimedOut).held)
	assert.GreaterOrEqual(t, time.Since(admitted), 2*time.Second, "the time-out did not run in the queue")
	s.provide("a")
	assert.Equal(t, reasonReady, s.until("lifted", func(p *pod) bool { return !p.held }).condition.reason)
}

func TestAGateThatMustBeLastIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	theirs := []corev1.PodSchedulingGate{{Name: "ApplicationAwareQuotaGate"}}
	s := newSubject(t, "configmap:a", scheduling, func(p *corev1.Pod) { p.Spec.SchedulingGates = theirs })
	s.until("held", blockedBy("configmap:a"))
	s.provide("a")
	s.until("lifted", func(p *pod) bool { return !p.held })
	assert.Equal(t, theirs, s.get().Spec.SchedulingGates)
}

func TestSameNodeIsCheckedAfterTheSchedulingGateIsLifted(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, daemonset:agent node=same", scheduling)
	assert.True(t, s.until("held", blockedBy("configmap:a", "daemonset:agent node=same")).held)
	s.provide("a")
	assert.Equal(t, verdict.Waiting, verdictOf(s.until("lifted", func(p *pod) bool { return !p.held })).State)
	s.bind()
	s.until("the DaemonSet is looked for", func(p *pod) bool {
		return blockedBy("daemonset:agent node=same")(p) && verdictOf(p).Items[1].Reason != itemNeedsNode
	})
}

func TestStableForStartsAgainWhenADependencyIsRecreated(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a, configmap:b", onNode, annotated(names.StableFor, "3s"))
	s.provide("a")
	s.until("held", blockedBy("configmap:b"))
	s.provide("b")
	s.untilReason(reasonStabilising)
	s.withdraw("a")
	broke := time.Now()
	s.provide("a")
	s.untilReason(reasonReady)
	assert.GreaterOrEqual(t, time.Since(broke), 3*time.Second)
}

func TestAReleaseByHandIsFinal(t *testing.T) {
	t.Parallel()
	other := corev1.PodSchedulingGate{Name: "example.com/quota"}
	s := newSubject(t, "configmap:never", scheduling, func(p *corev1.Pod) { p.Spec.SchedulingGates = append(p.Spec.SchedulingGates, other) })
	held := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Verdict, "ready")
	p := s.until("lifted", func(p *pod) bool { return !p.held })
	assert.Equal(t, reasonReleased, p.condition.reason)
	assert.Equal(t, []corev1.PodSchedulingGate{other}, s.get().Spec.SchedulingGates)

	late := &write{goal: goal{verdict: verdictOf(held), condition: held.condition}}
	_, err := (&controller{core: server.Clientset.CoreV1()}).send(t.Context(), held, verdictPatch(held, late, time.Now()), "status")
	assert.True(t, apierrors.IsConflict(err), "a late waiting patch: %v", err)
}

func TestAVerdictNeverLandsOnANamesake(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	earlier := s.until("held", blockedBy("configmap:never"))
	earlier.UID = "of-a-deleted-pod"
	release := &write{goal: goal{verdict: verdict.Verdict{State: verdict.Ready}, condition: condition{status: corev1.ConditionTrue}}}
	_, err := (&controller{core: server.Clientset.CoreV1()}).send(t.Context(), earlier, verdictPatch(earlier, release, time.Now()), "status")
	require.ErrorContains(t, err, "uid")
	assert.Equal(t, verdict.Waiting, verdictOf(trim(s.get())).State)
}

func TestAnEditedAnnotationBlocksVisiblyUntilMended(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	s.provide("a")
	s.annotate(names.Requires, "configmap:a, servcie:db")
	assert.Contains(t, s.untilReason(reasonInvalid).condition.message, "service")
	s.untilEvent("Warning", reasonInvalid, "servcie")

	s.annotate(names.Requires, `pod:"app in (db"`)
	s.until("a bad selector does not fail it", blockedBy(`pod:"app in (db"`))

	s.annotate(names.Requires, "configmap:a, tcp:db:5432")
	s.until("the gate cannot check it", func(p *pod) bool { return strings.Contains(p.condition.message, "added after") })

	s.annotate(names.Requires, "configmap:a")
	s.untilReason(reasonReady)
}

func TestInPodChecksKeepTheConditionFalseUntilTheGatePasses(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "https://user:hunter2@db/health", onNode)
	p := s.untilReason(reasonInPodChecks)
	assert.Equal(t, verdict.Ready, verdictOf(p).State)
	assert.False(t, verdictOf(p).ByHand())
	assert.Contains(t, p.condition.message, "kubectl logs -n "+s.namespace+" "+s.name+" -c readygate")
	assert.NotContains(t, p.condition.message+p.Annotations[names.Verdict], "hunter2")

	s.report(corev1.PodRunning, exited(0, ""))
	assert.Empty(t, verdict.Blockers(verdictOf(s.untilReason(reasonReady)).Items))
}

func TestAPodThatNeedsItsOwnJobFails(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "job:migrate", onNode, runsOnce, ownedBy("Job", "migrate"))
	assert.Equal(t, verdict.Failed, verdictOf(s.untilReason(reasonFailed)).State)
	s.untilEvent("Warning", reasonFailed, "job:migrate")

	unscheduled := newSubject(t, "job:migrate", scheduling, runsOnce, ownedBy("Job", "migrate"))
	assert.Equal(t, corev1.PodFailed, unscheduled.untilReason(reasonFailed).phase)
}

func TestAMutatingHookThatWasDownIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "webhook:sidecars", onNode)
	s.until("held", blockedBy("webhook:sidecars"))
	require.NoError(t, server.Client.Create(t.Context(), &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "sidecars"},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name: "sidecars.example.com", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(admissionv1.SideEffectClassNone), FailurePolicy: new(admissionv1.Ignore),
			ClientConfig:      admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: s.namespace, Name: "absent"}},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: s.namespace}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}))
	s.untilEvent("Warning", "MutationMayBeMissing", "webhook:sidecars")
}

func TestOneTenantsAnswerIsNotSharedWithAnother(t *testing.T) {
	t.Parallel()
	owner := newSubject(t, "configmap:private, configmap:never", onNode)
	owner.provide("private")
	owner.until("its own map is seen", blockedBy("configmap:never"))

	existing := newSubject(t, "configmap:"+owner.namespace+"/private", onNode)
	missing := create(t, injected(t, existing.namespace, "configmap:"+owner.namespace+"/never", onNode))
	refused := verdictOf(existing.untilReason(reasonWaiting)).Items[0]
	assert.Contains(t, refused.Message+refused.Hint, "allowCrossNamespace")
	assert.Equal(t, refused.Reason, verdictOf(missing.untilReason(reasonWaiting)).Items[0].Reason)
}

func TestAPodThatLosesItsLabelIsStillReleased(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:a", scheduling)
	s.until("held", blockedBy("configmap:a"))
	s.patch(json.RawMessage(`{"metadata": {"labels": {"ready.io/gated": null}}}`))
	s.until("labelled again", func(p *pod) bool { return p.Labels[names.GatedLabel] == "true" })
	s.provide("a")
	s.until("lifted", func(p *pod) bool { return !p.held })
}

func TestEditingTheVerdictsFirstLineIsNotRecordedAsAPass(t *testing.T) {
	t.Parallel()
	s := newSubject(t, "configmap:never", onNode)
	held := s.until("held", blockedBy("configmap:never"))
	s.annotate(names.Verdict, strings.Replace(held.Annotations[names.Verdict], "waiting", "ready", 1))
	assert.Len(t, verdict.Blockers(verdictOf(s.untilReason(reasonReleased)).Items), 1)
}

func TestOnlyALabelThatMattersRestartsTheWait(t *testing.T) {
	same := func(requirement string) bool {
		before, after := trim(plainPod("ns", requirement)), trim(plainPod("ns", requirement))
		after.Name, after.Labels = "p", map[string]string{"app": "db"}
		before.Name = after.Name
		return (&controller{}).sameQuestion(needsOf(before, 0), before, after)
	}
	assert.True(t, same("configmap:a"))
	assert.False(t, same("pod:app=db min=all"), "the pod now matches its own selector")
}
