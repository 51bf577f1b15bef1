package podstate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/format/verdict"
)

// Gate is what the kubelet reports of the init container.
type Gate struct {
	Name         string
	Args         gateargs.Args
	RunningSince time.Time // zero unless it runs
	StuckSince   time.Time // zero unless the kubelet has taken the pod and started nothing
	Passed       bool      // it has let the pod start, perhaps by timing out
	TimedOut     bool
	Fault        string // why the kubelet cannot run it

	// Of its last run that has ended.
	ExitCode  int32
	LastWords string
	EndedAt   time.Time

	waited time.Duration // of its time-out, before the pod was scheduled
}

func gateOf(pod *corev1.Pod) *Gate {
	container := Container(&pod.Spec)
	if container == nil {
		return nil
	}
	// Arguments from a later release may not decode. The gate still obeys the verdict.
	args, _ := gateargs.Decode(container.Args)
	g := &Gate{Name: container.Name, Args: args, waited: verdict.Parse(pod.Annotations[names.Verdict]).Waited}
	statuses := pod.Status.InitContainerStatuses
	if pod.Status.StartTime != nil && len(statuses) > 0 && !slices.ContainsFunc(statuses, hasRun) {
		g.StuckSince = pod.Status.StartTime.Time
	}
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == g.Name })
	if i < 0 {
		return g
	}
	state := statuses[i].State
	if state.Running != nil {
		g.RunningSince = cmp.Or(state.Running.StartedAt, pod.CreationTimestamp).Time
	}
	g.Passed = state.Terminated != nil && state.Terminated.ExitCode == 0
	if end := cmp.Or(state.Terminated, statuses[i].LastTerminationState.Terminated); end != nil {
		g.ExitCode, g.LastWords, g.EndedAt = end.ExitCode, cmp.Or(end.Message, end.Reason), end.FinishedAt.Time
		g.TimedOut = end.ExitCode == gateargs.ExitTimedOut || g.Passed && end.Message != "" // a true pass leaves no message
	}
	gaveUp := slices.Contains([]int32{gateargs.ExitFailed, gateargs.ExitUsage, gateargs.ExitTimedOut}, g.ExitCode)
	if stuck := state.Waiting; stuck != nil && stuck.Message != "" && (stuck.Reason != "CrashLoopBackOff" || !gaveUp) {
		g.Fault = fmt.Sprintf("%s, image %s: %s", stuck.Reason, container.Image, stuck.Message)
	}
	return g
}

// hasRun is not misled by the end that the kubelet makes up for a container which it never started.
func hasRun(s corev1.ContainerStatus) bool {
	ran := func(end *corev1.ContainerStateTerminated) bool { return end != nil && !end.StartedAt.IsZero() }
	return s.State.Running != nil || s.RestartCount > 0 || ran(s.State.Terminated) || ran(s.LastTerminationState.Terminated)
}

// Refused reports that the gate does not understand its arguments.
func (g *Gate) Refused() bool { return g.ExitCode == gateargs.ExitUsage }

// Deadline is zero for a gate that will report its own time-out, by exiting.
func (g *Gate) Deadline() time.Time {
	since := g.StuckSince
	if since.IsZero() && g.Args.KeepWaiting && !g.Args.StartOnTimeout {
		since = g.RunningSince
	}
	if g.Args.Timeout == 0 || since.IsZero() {
		return time.Time{}
	}
	return since.Add(max(0, g.Args.Timeout-g.waited) + time.Second)
}
