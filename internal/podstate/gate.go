package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/verdict"
)

// Gate is what the kubelet reports of our init container. A pod with exec: has a second one, which runs the commands.
// Gate describes that one once the first has passed, and Args always has the checks of both.
type Gate struct {
	Name         string
	Args         gateargs.Args
	RunningSince time.Time // zero unless it runs
	StuckSince   time.Time // zero unless the kubelet has taken the pod and started nothing
	Passed       bool      // it has let the pod start, perhaps by timing out
	TimedOut     bool
	Fault        string // why the kubelet cannot run it
	ReadsSources bool   // it mounts a Secret or ConfigMap, whose changes it follows

	// Of its last run that has ended.
	ExitCode  int32
	LastWords string
	EndedAt   time.Time

	timeoutUsed  time.Duration  // before it started
	passedChecks []verdict.Item // those of the first container, once it has passed
	outOfMemory  bool
}

func gateOf(pod *corev1.Pod, timeoutUsed time.Duration) *Gate {
	container := Container(&pod.Spec)
	if container == nil {
		return nil
	}
	first, ranFor := containerState(pod, container)
	first.timeoutUsed = timeoutUsed
	at := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return IsExec(&c) })
	if at < 0 {
		return first
	}
	second, _ := containerState(pod, &pod.Spec.InitContainers[at])
	for _, check := range first.Args.Checks {
		second.passedChecks = append(second.passedChecks, verdict.Item{State: verdict.Ready, Requirement: check.Redacted()})
	}
	first.Args = first.Args.With(second.Args)
	if !first.Passed || first.TimedOut {
		return first
	}
	second.Args, second.timeoutUsed = first.Args, timeoutUsed+ranFor
	return second
}

// containerState also returns how long the container's last run took.
func containerState(pod *corev1.Pod, container *corev1.Container) (g *Gate, ranFor time.Duration) {
	// The gate itself reports arguments that do not decode, by exiting.
	_, own := gateargs.Split(slices.Concat(container.Command, container.Args))
	args, _ := gateargs.Decode(own)
	g = &Gate{Name: container.Name, Args: args, ReadsSources: mountsSource(container, pod.Spec.Volumes)}
	statuses := pod.Status.InitContainerStatuses
	if pod.Status.StartTime != nil && len(statuses) > 0 && !slices.ContainsFunc(statuses, hasRun) {
		g.StuckSince = pod.Status.StartTime.Time
	}
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == g.Name })
	if i < 0 {
		return g, 0
	}
	state := statuses[i].State
	if state.Running != nil {
		g.RunningSince = cmp.Or(state.Running.StartedAt, pod.CreationTimestamp).Time
	}
	g.Passed = state.Terminated != nil && state.Terminated.ExitCode == 0
	if end := cmp.Or(state.Terminated, statuses[i].LastTerminationState.Terminated); end != nil {
		g.ExitCode, g.LastWords, g.EndedAt = end.ExitCode, cmp.Or(end.Message, end.Reason), end.FinishedAt.Time
		g.TimedOut = end.ExitCode == gateargs.ExitTimedOut || g.Passed && end.Message != "" // a true pass leaves no message
		g.outOfMemory = end.Reason == "OOMKilled" && state.Running == nil && !g.Passed
		if !end.StartedAt.IsZero() {
			// Stored times are rounded down, and a time-out must not come early.
			ranFor = max(0, end.FinishedAt.Sub(end.StartedAt.Time)-time.Second)
		}
	}
	gaveUp := slices.Contains([]int32{gateargs.ExitFailed, gateargs.ExitUsage, gateargs.ExitRestart, gateargs.ExitTimedOut}, g.ExitCode)
	if stuck := state.Waiting; stuck != nil && stuck.Message != "" && (stuck.Reason != "CrashLoopBackOff" || !gaveUp) {
		g.Fault = fmt.Sprintf("%s, image %s: %s", stuck.Reason, container.Image, stuck.Message)
	}
	if g.outOfMemory {
		g.Fault = fmt.Sprintf("OOMKilled: the memory limit of %s, which is copied from the app, is too small for %s; raise the app's limit",
			container.Resources.Limits.Memory(), container.Name)
	}
	return g, ranFor
}

// hasRun is not misled by the end that the kubelet makes up for a container which it never started.
func hasRun(s corev1.ContainerStatus) bool {
	ran := func(end *corev1.ContainerStateTerminated) bool { return end != nil && !end.StartedAt.IsZero() }
	return s.State.Running != nil || s.RestartCount > 0 || ran(s.State.Terminated) || ran(s.LastTerminationState.Terminated)
}

// Deadline is zero for a gate that will report its own time-out, by exiting.
func (g *Gate) Deadline() time.Time {
	since := g.StuckSince
	if since.IsZero() && g.Args.KeepWaiting && !g.Args.StartOnTimeout {
		since = g.RunningSince
	}
	if g.Args.Timeout == 0 || since.IsZero() {
		return time.Time{}
	}
	return since.Add(max(0, g.Args.Timeout-g.timeoutUsed) + time.Second)
}
