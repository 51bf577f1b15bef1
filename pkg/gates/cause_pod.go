package gates

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

func podCondition(p *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(p.Status.Conditions, func(k corev1.PodCondition) bool { return k.Type == conditionType }); i >= 0 {
		return p.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// causeIn is what a pod's status says is wrong. It has no text for a pod that is well, or only starting.
func causeIn(p *corev1.Pod) cause {
	if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || podCondition(p, corev1.PodReady).Status == corev1.ConditionTrue {
		return cause{}
	}
	found := causeInUnready(p)
	found.about = pods.ref(p.Namespace, p.Name)
	found.revision = p.Labels[appsv1.ControllerRevisionHashLabelKey]
	return found
}

func causeInUnready(p *corev1.Pod) cause {
	var slight cause
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		found := causeInContainer(p, status)
		if found.text != "" && !found.slight && (status.Name != names.Container || status.LastTerminationState.Terminated == nil) {
			return found
		}
		slight = cmp.Or(slight, found)
	}
	scheduled := podCondition(p, corev1.PodScheduled)
	switch blockers := verdict.Blockers(verdict.Parse(p.Annotations[names.Verdict]).Items); {
	case len(blockers) > 0 && podCondition(p, names.Condition).Status == corev1.ConditionFalse && p.Status.Phase == corev1.PodPending:
		return cause{
			text: fmt.Sprintf("pod %s itself waits for %s", p.Name, quote(blockers[0].Requirement)), detail: blockers[0].Message,
			hint: "See all that it waits for: " + command("kubectl", []string{"ready", "status"}, inNamespace(p.Namespace), []string{p.Name}),
		}
	case len(p.Spec.SchedulingGates) > 0:
		return cause{text: fmt.Sprintf("pod %s is held by scheduling gate %s", p.Name, p.Spec.SchedulingGates[0].Name), slight: true}
	case scheduled.Reason == corev1.PodReasonUnschedulable:
		return cause{
			text: "no node fits pod " + p.Name, detail: scheduled.Message,
			hint: "Check its requests, node selector, tolerations and volume claims.",
		}
	case p.Status.Phase == corev1.PodFailed && p.Status.Reason != "":
		return cause{text: fmt.Sprintf("pod %s has failed: %s", p.Name, quote(p.Status.Reason)), detail: p.Status.Message, slight: true}
	}
	return slight
}

// The kubelet alternates between a pull's error and a back-off that quotes it.
var pullBackOff = regexp.MustCompile(`^Back-off pulling image "[^"]*"(: ErrImagePull: )?`)

// causeInContainer keeps to one wording while a container goes round between running, crashed and backed off.
func causeInContainer(p *corev1.Pod, status corev1.ContainerStatus) cause {
	pod := pods.ref(p.Namespace, p.Name)
	subject := "container " + status.Name + " of pod " + p.Name
	var spec corev1.Container
	for _, k := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if k.Name == status.Name {
			spec = k
		}
	}
	stuck := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
	end := status.State.Terminated
	switch {
	case status.Ready, end != nil && end.ExitCode == 0 && status.RestartCount == 0:
	case stuck.Reason == "InvalidImageName" && stuck.Message != "" && !strings.Contains(stuck.Message, strconv.Quote(spec.Image)):
		// The pod's image has been changed since the kubelet wrote this.
	case stuck.Reason == "InvalidImageName":
		return cause{text: fmt.Sprintf("%s has an invalid image name, %s", subject, quote(spec.Image)), hint: "Correct the image.", invalidImage: spec.Image}
	case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"}, stuck.Reason):
		return cause{
			text: fmt.Sprintf("%s cannot pull image %s", subject, quote(spec.Image)), detail: pullBackOff.ReplaceAllString(stuck.Message, ""),
			hint: "Check the image's name and tag, and the pod's pull secrets.",
		}
	case slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError"}, stuck.Reason):
		return cause{text: fmt.Sprintf("%s cannot be created: %s", subject, stuck.Reason), detail: stuck.Message}
	case end != nil, probation(status.LastTerminationState.Terminated) > 0:
		return causeOfExit(pod, containerRuns{status.Name, status.State, status.LastTerminationState})
	case status.State.Running != nil && (spec.ReadinessProbe != nil || spec.StartupProbe != nil):
		return cause{text: subject + " runs, but has not passed its probes", hint: seeLog(pod, status.Name), slight: true}
	}
	return cause{}
}

// causeOfExit tells of the latest run that has ended.
func causeOfExit(pod ref, runs containerRuns) cause {
	end := cmp.Or(runs.State.Terminated, runs.LastState.Terminated)
	found := cause{
		about: pod, detail: end.Message, hint: seeLog(pod, runs.Name),
		text: fmt.Sprintf("container %s of pod %s ended with exit code %d", runs.Name, pod.name, end.ExitCode),
	}
	if reasonWord.MatchString(end.Reason) && end.Reason != "Error" {
		found.text += ", " + end.Reason
	}
	if runs.State.Running != nil {
		found.hint += " --previous"
	}
	// A message of one line was written to explain the exit. A longer one is usually the log's tail, cut short.
	if end.Message == "" || strings.Contains(strings.TrimSpace(end.Message), "\n") {
		found.log = ContainerLog{pod.namespace, pod.name, runs.Name, end.ContainerID, runs.State.Terminated == nil}
	}
	return found
}

func seeLog(pod ref, container string) string {
	return "See its log: " + command("kubectl", inNamespace(pod.namespace), []string{"logs", pod.name, "-c", container})
}
