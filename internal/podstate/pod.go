// Package podstate turns a gated pod into its state, and makes the patches that change it. It does no I/O.
package podstate

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/containers"
	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

// quotaGate also waits for all other scheduling gates to go, so we must not wait for it.
const quotaGate = "ApplicationAwareQuotaGate"

// The values of Mode.
const (
	ModeInit       = "init"
	ModeScheduling = "scheduling"
)

// Pod is the part of a pod that its state depends on. It is never changed once made.
type Pod struct {
	metav1.ObjectMeta // of the annotations, only ours

	Account, Node   string
	SCC             string // the security context constraint under which OpenShift admitted it
	Phase           corev1.PodPhase
	PhaseMessage    string
	SchedulingGated bool     // by our scheduling gate
	OtherGates      []string // the scheduling gates of others
	RestartsAlways  bool
	AppStarted      bool              // an app container has run; after a reboot the gate's status no longer shows that
	Images          map[string]string // as query.App has them, if a requirement may need them
	Gate            *Gate             // nil without our init container
	Verdict         verdict.Verdict   // as stored on the pod
	Condition       Condition
	ChangedAt       time.Time // when the condition's status last changed
	Size            int       // of the whole pod, in bytes of protobuf
}

// Of reads a pod.
func Of(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
			Labels: pod.Labels, OwnerReferences: pod.OwnerReferences, Annotations: map[string]string{},
		},
		Account: pod.Spec.ServiceAccountName, Node: pod.Spec.NodeName, Phase: pod.Status.Phase, PhaseMessage: pod.Status.Message,
		RestartsAlways: pod.Spec.RestartPolicy == corev1.RestartPolicyAlways,
		AppStarted:     slices.ContainsFunc(pod.Status.ContainerStatuses, hasRun),
		SCC:            sanitize.Clip(pod.Annotations["openshift.io/scc"], validation.DNS1123SubdomainMaxLength),
		Size:           pod.Size(),
		Verdict:        verdict.Parse(pod.Annotations[names.Verdict]),
	}
	p.Gate = gateOf(pod, p.Verdict.Waited)
	for _, gate := range pod.Spec.SchedulingGates {
		if gate.Name == names.SchedulingGate {
			p.SchedulingGated = true
		} else if gate.Name != quotaGate {
			p.OtherGates = append(p.OtherGates, gate.Name)
		}
	}
	for key, value := range pod.Annotations {
		if strings.HasPrefix(key, names.Prefix) {
			p.Annotations[key] = value
		}
	}
	if len(pod.Spec.Containers) > 0 && strings.Contains(strings.ToLower(pod.Annotations[names.Requires]), "job") {
		p.Images = containers.Images(pod.Annotations, pod.Spec.Containers)
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == names.Condition {
			p.Condition, p.ChangedAt = Condition{c.Status, c.Reason, c.Message}, c.LastTransitionTime.Time
		}
	}
	return p
}

// Key is NAMESPACE/NAME.
func (p *Pod) Key() string { return p.Namespace + "/" + p.Name }

// Spec reads the annotations afresh: they can be edited, and another release may have admitted them.
func (p *Pod) Spec() (requires.Spec, error) { return p.GateOrZero().Args.Spec(p.Annotations) }

// Ended reports whether the pod has succeeded or failed.
func (p *Pod) Ended() bool { return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded }

// Labelled reports whether the controller's watch covers the pod.
func (p *Pod) Labelled() bool { return metav1.HasLabel(p.ObjectMeta, names.GatedLabel) }

// Queued is true while removing our scheduling gate would not let the pod be scheduled.
func (p *Pod) Queued() bool { return p.SchedulingGated && len(p.OtherGates) > 0 }

// Undecided says whether the requirements still need evaluating. A ready verdict of ours can be taken back
// until the pod has got past its gates. One that was forced, by hand or by a time-out, cannot.
func (p *Pod) Undecided() bool {
	forced := p.Verdict.State == verdict.Ready && (p.Verdict.ByHand() || Blocked(p.Verdict.Items))
	return p.DeletionTimestamp == nil && !p.Ended() && !forced && p.held()
}

// held is true until the pod has got past our scheduling gate and our init container for the first time.
func (p *Pod) held() bool {
	return p.SchedulingGated || p.Gate != nil && !p.Gate.Passed && !p.AppStarted
}

// Waiting says whether readygate is what keeps the pod from starting.
func (p *Pod) Waiting() bool {
	// When its sandbox is rebuilt, a pod runs the gate again and may keep the phase Running.
	again := p.Phase == corev1.PodRunning && (!p.GateOrZero().RunningSince.IsZero() || p.GateOrZero().Fault != "")
	switch {
	case p.DeletionTimestamp != nil || p.Phase != corev1.PodPending && !again:
		return false
	case p.SchedulingGated:
		return true
	case p.Gate == nil || p.Gate.Passed:
		return false
	}
	v := p.Verdict
	return p.Gate.Fault != "" || v.State != verdict.Ready || (len(p.Gate.Args.Checks) > 0 || p.Gate.ExitCode == gateargs.ExitUsage) && !v.ByHand()
}

// Mode names what holds the pod now, or held it last.
func (p *Pod) Mode() string {
	if p.SchedulingGated || p.Gate == nil {
		return ModeScheduling
	}
	return ModeInit
}

// GateOrZero saves callers a test for a pod without an init container.
func (p *Pod) GateOrZero() Gate { return ptr.Deref(p.Gate, Gate{}) }

// WantsGate reports whether a pod that is not being deleted has requirements, valid or not.
func WantsGate(pod *metav1.ObjectMeta) bool {
	spec, err := requires.FromAnnotations(pod.Annotations)
	return pod.DeletionTimestamp == nil && (err != nil || len(spec.Requirements) > 0)
}
