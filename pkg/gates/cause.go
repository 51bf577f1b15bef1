package gates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// cause is what is wrong beneath a blocker. One broken object gives one cause, whichever check finds it.
type cause struct {
	about      ref
	text, hint string
	// detail is free text from the cluster. The last line of the log, if there is one, takes its place.
	detail string
	log    ContainerLog

	slight       bool   // it is usual while a pod starts
	invalidImage string // one that can never be pulled
	revision     string // of the StatefulSet that made the pod
}

// ContainerLog names the log of a run that has ended.
type ContainerLog struct {
	Namespace, Pod, Container string
	ContainerID               string // of that run
	Previous                  bool   // it is no longer the container's present state
}

// logReader is a Cluster that can read logs.
type logReader interface {
	// LastLogLine is empty if the log cannot be read.
	LastLogLine(ctx context.Context, log ContainerLog) string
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

// maySeekCause counts against the causes that one "*" looks up.
func (c *check) maySeekCause(namespace string) bool {
	return c.seesInto(namespace) && c.memo.maySeekCause()
}

func (c *check) withCause(ctx context.Context, result Result, b beneath) Result {
	if result.State == Ready {
		return result
	}
	return c.addCause(ctx, result, c.causeBeneath(ctx, b))
}

func (c *check) withCauseBehind(ctx context.Context, result Result, service *corev1.Service) Result {
	if len(service.Spec.Selector) == 0 {
		return result
	}
	r := services.ref(service.Namespace, service.Name)
	found := c.memo.causeBehind(r, func() cause {
		return c.causeBeneath(ctx, beneath{namespace: service.Namespace, selector: labels.FormatLabels(service.Spec.Selector)})
	})
	if found.about.name == "" {
		found.about = r // with no pod to blame, its selector is at fault
	}
	return c.addCause(ctx, result, found)
}

// causeBeneath is the worst that is wrong with the newest of the pods. A failure to look finds nothing.
func (c *check) causeBeneath(ctx context.Context, b beneath) cause {
	if b.selector == "" || !c.maySeekCause(b.namespace) {
		return cause{}
	}
	var worst cause
	var culprit, starting *corev1.Pod
	matched := 0
	err := list(ctx, c, pods.ref(b.namespace, "").matching(b.selector), func(p *corev1.Pod) {
		matched++
		found := causeIn(p)
		switch {
		case p.Name == c.self:
		case found.text == "" && p.Status.Phase == corev1.PodPending:
			starting = cmp.Or(starting, p)
		case found.text == "":
		case culprit == nil, worst.slight && !found.slight, worst.slight == found.slight && culprit.CreationTimestamp.Before(&p.CreationTimestamp):
			worst, culprit = found, p
		}
	})
	switch {
	case culprit != nil || starting != nil:
		return c.causeOf(ctx, cmp.Or(culprit, starting)).under(b.template)
	case b.owner != nil:
		return c.warningAbout(ctx, b.owner)
	case err == nil && matched == 0:
		return cause{about: pods.ref(b.namespace, ""), text: "no pod has the labels " + quote(b.selector),
			hint: "Compare them with the pods' labels: " + command("kubectl", inNamespace(b.namespace), []string{"get", "pods", "--show-labels"})}
	}
	return cause{}
}

// under keeps an invalid image as a reason to give up only if the template still has it. A pod of an earlier
// template lingers until its successor works.
func (k cause) under(template *corev1.PodSpec) cause {
	invalid := func(container corev1.Container) bool { return container.Image == k.invalidImage }
	if template == nil || !slices.ContainsFunc(slices.Concat(template.InitContainers, template.Containers), invalid) {
		k.invalidImage = ""
	}
	return k
}

// causeOfNamed is for a check that knows which pod is at fault.
func (c *check) causeOfNamed(ctx context.Context, pod ref) cause {
	var p corev1.Pod
	if !c.seesInto(pod.namespace) {
		return cause{}
	}
	if found, _ := c.get(ctx, pod, &p); !found {
		return cause{}
	}
	if c.memo.maySeekCause() {
		return c.causeOf(ctx, &p)
	}
	found := causeIn(&p)
	found.log = ContainerLog{}
	return found
}

// causeOf goes on from a pod's own status to its claims and its Events.
func (c *check) causeOf(ctx context.Context, p *corev1.Pod) cause {
	if found := c.causeInClaims(ctx, p); found.text != "" {
		return found
	}
	if found := causeIn(p); found.text != "" {
		return found
	}
	return c.warningAbout(ctx, p)
}

// selectedNode is on a claim whose volume is being made for a pod that the scheduler has placed, but not yet bound.
const selectedNode = "volume.kubernetes.io/selected-node"

// causeInClaims finds the claim that keeps a pod from its node. One that only waits for the pod to be placed is not at fault.
func (c *check) causeInClaims(ctx context.Context, p *corev1.Pod) cause {
	if p.Spec.NodeName != "" {
		return cause{}
	}
	blamed := strings.Contains(strings.ToLower(podCondition(p, corev1.PodScheduled).Message), "persistentvolumeclaim")
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		r := claims.ref(p.Namespace, volume.PersistentVolumeClaim.ClaimName)
		switch found, err := c.get(ctx, r, &claim); {
		case err != nil:
		case !found:
			return cause{about: r, text: fmt.Sprintf("claim %s does not exist", quote(r.name)), hint: "Create the claim, or correct the pod's volume."}
		case claim.Status.Phase != corev1.ClaimBound && (blamed || claim.Annotations[selectedNode] != ""):
			event := c.lastEvent(ctx, &claim, corev1.EventTypeWarning)
			if event.Reason == "" {
				event = c.lastEvent(ctx, &claim, corev1.EventTypeNormal) // as is the one that says that no provisioner has answered
			}
			return cause{about: r, text: fmt.Sprintf("claim %s is not bound", r.name), detail: event.Message,
				hint: "Check its storage class and provisioner: " + r.kubectl("describe")}
		}
	}
	return cause{}
}

func (c *check) addCause(ctx context.Context, result Result, k cause) Result {
	if k.text == "" {
		return result
	}
	result.Cause = Cause{
		Object:  ObjectRef{Group: k.about.resource.Group, Kind: k.about.resource.Kind, Namespace: k.about.namespace, Name: k.about.name},
		Message: k.text + c.detailOf(ctx, k),
		Hint:    k.hint,
	}
	result.Message += "; " + result.Cause.Message
	result.Hint = cmp.Or(k.hint, result.Hint)
	result.hopeless = result.hopeless || k.invalidImage != ""
	return result
}

// detailOf is only for a person: no rule has confirmed a pod's right to read other pods, and the injector reads no logs.
func (c *check) detailOf(ctx context.Context, k cause) string {
	if c.forPod {
		return ""
	}
	if reader, ok := c.cluster.(logReader); ok && k.log.Pod != "" {
		if line := reader.LastLogLine(ctx, k.log); line != "" {
			return " (log: " + quote(line) + ")"
		}
	}
	if k.detail == "" {
		return ""
	}
	return " (" + quote(k.detail) + ")"
}

// warningAbout is for what only Events tell: a volume that cannot be mounted, or a pod that may not be created.
func (c *check) warningAbout(ctx context.Context, object metav1.Object) cause {
	event := c.lastEvent(ctx, object, corev1.EventTypeWarning)
	if event.Reason == "" {
		return cause{}
	}
	kind := event.InvolvedObject.Kind
	about := ref{Resource{Kind: kind}, object.GetNamespace(), object.GetName()}
	for _, known := range []Resource{pods, claims, deployments, statefulSets, daemonSets, jobs} {
		if known.Kind == kind {
			about.resource = known
		}
	}
	return cause{about: about, text: fmt.Sprintf("%s %s reports %s", kind, about.name, quote(event.Reason)), detail: event.Message}
}

func (c *check) lastWarning(ctx context.Context, object metav1.Object) string {
	warning := c.warningAbout(ctx, object)
	return warning.text + c.detailOf(ctx, warning)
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
