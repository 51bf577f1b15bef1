package gates

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// cause is what is wrong beneath a workload or a Service.
type cause struct {
	text, hint   string
	slight       bool   // it is usual while a pod starts
	invalidImage string // one that can never be pulled
}

// beneath says where to look for a cause.
type beneath struct {
	namespace, selector string
	owner               metav1.Object   // nil for a Service
	template            *corev1.PodSpec // of the owner
}

// seesInto says whether the waiter could ask about any object of a namespace by itself.
func (c *check) seesInto(namespace string) bool {
	return !c.forPod || c.policy.AllowCrossNamespace || c.inOwnNamespace && namespace == c.namespace
}

// withCause adds to a blocker the worst that is wrong with the newest of the pods. A failure to look adds nothing.
func (c *check) withCause(ctx context.Context, result Result, b beneath) Result {
	if result.State == Ready || b.selector == "" || !c.seesInto(b.namespace) || !c.memo.maySeekCause() {
		return result
	}
	var worst cause
	var culprit, starting *corev1.Pod
	_ = list(ctx, c, pods.ref(b.namespace, "").matching(b.selector), func(p *corev1.Pod) {
		found := c.causeIn(p)
		switch {
		case p.Name == c.self:
		case found.text == "" && p.Status.Phase == corev1.PodPending:
			starting = cmp.Or(starting, p)
		case found.text == "":
		case culprit == nil, worst.slight && !found.slight, worst.slight == found.slight && culprit.CreationTimestamp.Before(&p.CreationTimestamp):
			worst, culprit = found, p
		}
	})
	if culprit == nil && starting != nil {
		worst.text = c.lastWarning(ctx, starting)
	} else if culprit == nil && b.owner != nil {
		worst.text = c.lastWarning(ctx, b.owner)
	}
	// A pod of an earlier template lingers until its successor works.
	result.hopeless = result.hopeless || worst.invalidImage != "" && b.template != nil && slices.ContainsFunc(
		slices.Concat(b.template.InitContainers, b.template.Containers), func(k corev1.Container) bool { return k.Image == worst.invalidImage })
	return worst.addTo(result)
}

func (c *check) withCauseBehind(ctx context.Context, result Result, service *corev1.Service) Result {
	if len(service.Spec.Selector) == 0 {
		return result
	}
	return c.withCause(ctx, result, beneath{namespace: service.Namespace, selector: labels.FormatLabels(service.Spec.Selector)})
}

// withOwnCause is for a target that is itself a pod.
func (c *check) withOwnCause(ctx context.Context, result Result) Result {
	var p corev1.Pod
	if !c.seesInto(c.namespace) {
		return result
	}
	if found, _ := c.get(ctx, c.target, &p); !found {
		return result
	}
	found := c.causeIn(&p)
	if result.hopeless = found.invalidImage != ""; found.text == "" && c.memo.maySeekCause() {
		found.text = c.lastWarning(ctx, &p)
	}
	return found.addTo(result)
}

func (k cause) addTo(result Result) Result {
	if k.text != "" {
		result.Message, result.Hint = result.Message+"; "+k.text, cmp.Or(k.hint, result.Hint)
	}
	return result
}

// detail is free text from the cluster, which only a person is shown: no rule has confirmed a pod's right to read other pods.
func (c *check) detail(message string) string {
	if c.forPod || message == "" {
		return ""
	}
	return " (" + quote(message) + ")"
}

// causeIn is empty for a pod that is well, or only starting.
func (c *check) causeIn(p *corev1.Pod) cause {
	is := func(conditionType corev1.PodConditionType) corev1.PodCondition {
		if i := slices.IndexFunc(p.Status.Conditions, func(k corev1.PodCondition) bool { return k.Type == conditionType }); i >= 0 {
			return p.Status.Conditions[i]
		}
		return corev1.PodCondition{}
	}
	if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || is(corev1.PodReady).Status == corev1.ConditionTrue {
		return cause{}
	}
	var slight cause
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		found := c.causeInContainer(p, status)
		if found.text != "" && !found.slight && (status.Name != names.Container || status.LastTerminationState.Terminated == nil) {
			return found
		}
		slight = cmp.Or(slight, found)
	}
	switch blockers := verdict.Blockers(verdict.Parse(p.Annotations[names.Verdict]).Items); {
	case len(blockers) > 0 && is(names.Condition).Status == corev1.ConditionFalse && p.Status.Phase == corev1.PodPending:
		return cause{
			text: fmt.Sprintf("pod %s itself waits for %s%s", p.Name, quote(blockers[0].Requirement), c.detail(blockers[0].Message)),
			hint: "See all that it waits for: " + command("kubectl", []string{"ready", "status"}, inNamespace(p.Namespace), []string{p.Name}),
		}
	case len(p.Spec.SchedulingGates) > 0:
		return cause{text: fmt.Sprintf("pod %s is held by scheduling gate %s", p.Name, p.Spec.SchedulingGates[0].Name), slight: true}
	case is(corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable:
		return cause{
			text: fmt.Sprintf("no node fits pod %s%s", p.Name, c.detail(is(corev1.PodScheduled).Message)),
			hint: "Check its requests, node selector, tolerations and volume claims.",
		}
	case p.Status.Phase == corev1.PodFailed && p.Status.Reason != "":
		return cause{text: fmt.Sprintf("pod %s has failed: %s%s", p.Name, quote(p.Status.Reason), c.detail(p.Status.Message)), slight: true}
	}
	return slight
}

// The kubelet alternates between a pull's error and a back-off that quotes it.
var pullBackOff = regexp.MustCompile(`^Back-off pulling image "[^"]*"(: ErrImagePull: )?`)

// causeInContainer keeps to one wording while a container goes round between running, crashed and backed off.
func (c *check) causeInContainer(p *corev1.Pod, status corev1.ContainerStatus) cause {
	subject := "container " + status.Name + " of pod " + p.Name
	var spec corev1.Container
	for _, k := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if k.Name == status.Name {
			spec = k
		}
	}
	stuck := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
	end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case status.Ready, status.State.Terminated != nil && end.ExitCode == 0 && status.RestartCount == 0:
	case stuck.Reason == "InvalidImageName":
		return cause{text: fmt.Sprintf("%s has an invalid image name, %s", subject, quote(spec.Image)), hint: "Correct the image.", invalidImage: spec.Image}
	case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"}, stuck.Reason):
		return cause{
			text: fmt.Sprintf("%s cannot pull image %s%s", subject, quote(spec.Image), c.detail(pullBackOff.ReplaceAllString(stuck.Message, ""))),
			hint: "Check the image's name and tag, and the pod's pull secrets.",
		}
	case slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError"}, stuck.Reason):
		return cause{text: fmt.Sprintf("%s cannot be created: %s%s", subject, stuck.Reason, c.detail(stuck.Message))}
	case end != nil:
		log := []string{"logs", p.Name, "-c", status.Name}
		how := ""
		if reasonWord.MatchString(end.Reason) && end.Reason != "Error" {
			how = ", " + end.Reason
		}
		return cause{
			text: fmt.Sprintf("%s ended with exit code %d%s%s", subject, end.ExitCode, how, c.detail(end.Message)),
			hint: "See its log: " + command("kubectl", inNamespace(p.Namespace), log),
		}
	case status.State.Running != nil && (spec.ReadinessProbe != nil || spec.StartupProbe != nil):
		return cause{text: subject + " runs, but has not passed its probes", slight: true,
			hint: "See its log: " + command("kubectl", inNamespace(p.Namespace), []string{"logs", p.Name, "-c", status.Name})}
	}
	return cause{}
}

// lastWarning is for what only Events tell: a volume that cannot be mounted, or a pod that may not be created.
func (c *check) lastWarning(ctx context.Context, about metav1.Object) string {
	event := c.lastEvent(ctx, about, corev1.EventTypeWarning)
	if event.Reason == "" {
		return ""
	}
	return fmt.Sprintf("%s %s reports %s%s", event.InvolvedObject.Kind, about.GetName(), quote(event.Reason), c.detail(event.Message))
}

// lastEvent reads nothing for a pod, since the injector would be woken by its own Events.
func (c *check) lastEvent(ctx context.Context, about metav1.Object, eventType string) (last corev1.Event) {
	if c.forPod {
		return last
	}
	seen := func(e *corev1.Event) time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }
	o := events.ref(cmp.Or(about.GetNamespace(), metav1.NamespaceDefault), "").objects()
	o.About = about.GetUID()
	_ = list(ctx, c, o, func(e *corev1.Event) {
		if e.InvolvedObject.UID == o.About && cmp.Or(eventType, e.Type) == e.Type && !seen(e).Before(seen(&last)) {
			last = *e
		}
	})
	return last
}
