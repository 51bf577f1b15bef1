// Package cause finds what is wrong beneath a blocker: in the pods, their claims, their Events and their logs.
// A failure to look finds nothing.
package cause

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/pkg/gates"
)

// Finding is a cause, with what a check may want to know of it. It has no Message if nothing was found.
type Finding struct {
	gates.Cause
	// Slight is true of what is usual while a pod starts.
	Slight bool
	// Revision is that of the StatefulSet that made the pod.
	Revision string

	invalidImage string             // one that can never be pulled
	log          gates.ContainerLog // its last line takes the place of the Detail
}

func finding(object gates.Ref, hint, detail, format string, args ...any) Finding {
	return Finding{Cause: gates.Cause{Object: object, Message: fmt.Sprintf(format, args...), Hint: hint, Detail: detail}}
}

// Search looks for the causes of one target's blockers.
type Search struct {
	reader gates.Reader
	brief  bool
}

// For returns a search, which reads nothing if the target is Brief.
func For(reader gates.Reader, t gates.Target) Search { return Search{reader, t.Brief} }

// Add gives a blocker its cause.
func (s Search) Add(ctx context.Context, result gates.Result, found Finding) gates.Result {
	if found.Message == "" {
		return result
	}
	found.Detail = gates.Quote(found.Detail)
	if found.log.Pod != "" && !s.brief {
		if line := s.reader.LastLogLine(ctx, found.log); line != "" {
			found.Detail = "log: " + gates.Quote(line)
		}
	}
	result.Cause = &found.Cause
	result.Terminal = result.Terminal || found.invalidImage != ""
	return result
}

// Workload is what makes some pods.
type Workload struct {
	metav1.Object
	Template *corev1.PodSpec
}

// Among returns the worst that is wrong with the newest of the pods. The workload is nil for the pods of a Service.
func (s Search) Among(ctx context.Context, pods gates.Objects, workload *Workload) Finding {
	if pods.Selector == "" || s.brief {
		return Finding{}
	}
	var worst Finding
	var culprit, starting *corev1.Pod
	matched := 0
	err := gates.List(ctx, s.reader, pods, func(listed *gates.Pod) {
		p := &listed.Pod
		matched++
		found := inStatus(p)
		switch {
		case found.Message == "" && p.Status.Phase == corev1.PodPending:
			starting = cmp.Or(starting, p)
		case found.Message == "":
		case culprit == nil, worst.Slight && !found.Slight, worst.Slight == found.Slight && culprit.CreationTimestamp.Before(&p.CreationTimestamp):
			worst, culprit = found, p
		}
	})
	switch {
	case culprit != nil || starting != nil:
		return s.in(ctx, cmp.Or(culprit, starting)).Under(workload)
	case workload != nil:
		return s.LastWarning(ctx, workload)
	case err == nil && matched == 0:
		hint := "Compare them with the pods' labels: " + gates.Kubectl(pods.Namespace, "get", "pods", "--show-labels")
		return finding(gates.Pods.Ref(pods.Namespace, ""), hint, "", "no pod has the labels %s", gates.Quote(pods.Selector))
	}
	return Finding{}
}

// Under keeps an invalid image as a reason to give up only if the template still has it. A pod of an earlier
// template lingers until its successor works.
func (f Finding) Under(workload *Workload) Finding {
	invalid := func(container corev1.Container) bool { return container.Image == f.invalidImage }
	if workload == nil || !slices.ContainsFunc(slices.Concat(workload.Template.InitContainers, workload.Template.Containers), invalid) {
		f.invalidImage = ""
	}
	return f
}

// InPod is for a check that knows which pod is at fault.
func (s Search) InPod(ctx context.Context, pod gates.Ref) Finding {
	var p gates.Pod
	if found, _ := gates.Get(ctx, s.reader, pod, &p); !found {
		return Finding{}
	}
	if s.brief {
		return inStatus(&p.Pod)
	}
	return s.in(ctx, &p.Pod)
}

// in goes on from a pod's own status to its claims and its Events.
func (s Search) in(ctx context.Context, p *corev1.Pod) Finding {
	if found := s.inClaims(ctx, p); found.Message != "" {
		return found
	}
	if found := inStatus(p); found.Message != "" {
		return found
	}
	return s.LastWarning(ctx, p)
}

// SelectedNode is on a claim whose volume is being made for a pod that the scheduler has placed, but not yet bound.
const SelectedNode = "volume.kubernetes.io/selected-node"

// inClaims finds the claim that keeps a pod from its node. One that only waits for the pod to be placed is not at fault.
func (s Search) inClaims(ctx context.Context, p *corev1.Pod) Finding {
	if p.Spec.NodeName != "" {
		return Finding{}
	}
	blamed := strings.Contains(strings.ToLower(podCondition(p, corev1.PodScheduled).Message), "persistentvolumeclaim")
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		var claim corev1.PersistentVolumeClaim
		r := gates.Claims.Ref(p.Namespace, volume.PersistentVolumeClaim.ClaimName)
		switch found, err := gates.Get(ctx, s.reader, r, &claim); {
		case err != nil:
		case !found:
			return finding(r, "Create the PersistentVolumeClaim, or correct its name in the pod's volumes.", "", "claim %s does not exist", gates.Quote(r.Name))
		case claim.Status.Phase != corev1.ClaimBound && (blamed || claim.Annotations[SelectedNode] != ""):
			event := LastEvent(ctx, s.reader, &claim, corev1.EventTypeWarning)
			if event.Reason == "" {
				event = LastEvent(ctx, s.reader, &claim, corev1.EventTypeNormal) // as is the one that says that no provisioner has answered
			}
			return finding(r, "Check its storage class and provisioner: "+r.Describe(), event.Message, "claim %s is not bound", r.Name)
		}
	}
	return Finding{}
}

// LastWarning is for what only Events tell: a volume that cannot be mounted, or a pod that may not be created.
func (s Search) LastWarning(ctx context.Context, object metav1.Object) Finding {
	if s.brief {
		return Finding{}
	}
	event := LastEvent(ctx, s.reader, object, corev1.EventTypeWarning)
	if event.Reason == "" {
		return Finding{}
	}
	about := gates.Ref{Resource: gates.Resource{Kind: event.InvolvedObject.Kind}, Namespace: object.GetNamespace(), Name: object.GetName()}
	return finding(about, "", event.Message, "%s %s reports %s", about.Resource.Kind, about.Name, gates.Quote(event.Reason))
}

// LastEvent returns an object's newest Event of a type, or with no type of any.
func LastEvent(ctx context.Context, reader gates.Reader, about metav1.Object, eventType string) (last corev1.Event) {
	o := gates.Events.Ref(cmp.Or(about.GetNamespace(), metav1.NamespaceDefault), "").Objects()
	o.About = about.GetUID()
	_ = gates.List(ctx, reader, o, func(e *corev1.Event) {
		if e.InvolvedObject.UID == o.About && cmp.Or(eventType, e.Type) == e.Type && !TimeOf(e).Before(TimeOf(&last)) {
			last = *e
		}
	})
	return last
}

// TimeOf is when an Event last happened.
func TimeOf(e *corev1.Event) time.Time { return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time) }
