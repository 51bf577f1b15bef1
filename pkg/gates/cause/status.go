package cause

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/gates"
)

func podCondition(p *corev1.Pod, conditionType corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(p.Status.Conditions, func(k corev1.PodCondition) bool { return k.Type == conditionType }); i >= 0 {
		return p.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// inStatus is what a pod's status says is wrong. It finds nothing in a pod that is well, or only starting.
func inStatus(p *corev1.Pod) Finding {
	if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodSucceeded || podCondition(p, corev1.PodReady).Status == corev1.ConditionTrue {
		return Finding{}
	}
	found := inUnready(p)
	found.Revision = p.Labels[appsv1.ControllerRevisionHashLabelKey]
	return found
}

func inUnready(p *corev1.Pod) Finding {
	pod := gates.Pods.Ref(p.Namespace, p.Name)
	var slight Finding
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		found := inContainer(p, status)
		if found.Message != "" && !found.Slight && (status.Name != names.Container || status.LastTerminationState.Terminated == nil) {
			return found
		}
		slight = cmp.Or(slight, found)
	}
	scheduled := podCondition(p, corev1.PodScheduled)
	switch blockers := verdict.Blockers(verdict.Parse(p.Annotations[names.Verdict]).Items); {
	case len(blockers) > 0 && podCondition(p, names.Condition).Status == corev1.ConditionFalse && p.Status.Phase == corev1.PodPending:
		hint := "See all that it waits for: " + gates.Command("kubectl", "ready", "status", "-n", p.Namespace, p.Name)
		return finding(pod, hint, blockers[0].Message, "pod %s itself waits for %s", p.Name, gates.Quote(blockers[0].Requirement))
	case len(p.Spec.SchedulingGates) > 0:
		return finding(pod, "", "", "pod %s is held by scheduling gate %s", p.Name, p.Spec.SchedulingGates[0].Name).slight()
	case scheduled.Reason == corev1.PodReasonUnschedulable:
		return finding(pod, "Check its requests, node selector, tolerations and volume claims.", scheduled.Message, "no node fits pod %s", p.Name)
	case p.Status.Phase == corev1.PodFailed && p.Status.Reason != "":
		return finding(pod, "", p.Status.Message, "pod %s has failed: %s", p.Name, gates.Quote(p.Status.Reason)).slight()
	}
	return slight
}

func (f Finding) slight() Finding {
	f.Slight = true
	return f
}

// The kubelet alternates between a pull's error and a back-off that quotes it.
var pullBackOff = regexp.MustCompile(`^Back-off pulling image "[^"]*"(: ErrImagePull: )?`)

// inContainer keeps to one wording while a container goes round between running, crashed and backed off.
func inContainer(p *corev1.Pod, status corev1.ContainerStatus) Finding {
	pod := gates.Pods.Ref(p.Namespace, p.Name)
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
		found := finding(pod, "Correct the image in the workload's pod template.", "", "%s has an invalid image name, %s", subject, gates.Quote(spec.Image))
		found.invalidImage = spec.Image
		return found
	case slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull"}, stuck.Reason):
		return finding(pod, "Check the image's name and tag, and the pod's pull secrets.", pullBackOff.ReplaceAllString(stuck.Message, ""),
			"%s cannot pull image %s", subject, gates.Quote(spec.Image))
	case slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError"}, stuck.Reason):
		return finding(pod, "", stuck.Message, "%s cannot be created: %s", subject, stuck.Reason)
	case end != nil, probation(status.LastTerminationState.Terminated) > 0:
		return ofExit(pod, containerRuns{status.Name, status.State, status.LastTerminationState})
	case status.State.Running != nil && (spec.ReadinessProbe != nil || spec.StartupProbe != nil):
		return finding(pod, seeLog(pod, status.Name), "", "%s runs, but has not passed its probes", subject).slight()
	}
	return Finding{}
}

// ofExit tells of the latest run that has ended.
func ofExit(pod gates.Ref, runs containerRuns) Finding {
	end := cmp.Or(runs.State.Terminated, runs.LastState.Terminated)
	found := finding(pod, seeLog(pod, runs.Name), end.Message, "container %s of pod %s ended with exit code %d", runs.Name, pod.Name, end.ExitCode)
	if gates.IsCode(end.Reason) && end.Reason != "Error" {
		found.Message += ", " + end.Reason
	}
	if runs.State.Running != nil {
		found.Hint += " --previous"
	}
	// A message of one line was written to explain the exit. A longer one is usually the log's tail, cut short.
	if end.Message == "" || strings.Contains(strings.TrimSpace(end.Message), "\n") {
		found.log = gates.ContainerLog{Namespace: pod.Namespace, Pod: pod.Name, Container: runs.Name, ContainerID: end.ContainerID, Previous: runs.State.Terminated == nil}
	}
	return found
}

func seeLog(pod gates.Ref, container string) string {
	return "See its log: " + gates.Kubectl(pod.Namespace, "logs", pod.Name, "-c", container)
}
