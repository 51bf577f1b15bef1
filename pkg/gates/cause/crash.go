package cause

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

const (
	// MaxProbation is the longest that a container must run after a crash before it counts.
	MaxProbation = 30 * time.Second
	// statusLag allows for times in whole seconds, and for a status that says "running" for a while after an exit.
	statusLag = 5 * time.Second
	// settledRun is the length of run after which the kubelet, too, no longer sees a crash loop.
	settledRun = 10 * time.Minute

	exitOnSIGTERM = 143

	// ReasonRecentlyCrashed is that of RecentlyCrashed.
	ReasonRecentlyCrashed = reasons.RecentlyCrashed
)

// containerRuns is the part of a container's status that tells of its present run and its last.
type containerRuns struct {
	Name      string                `json:"name"`
	State     corev1.ContainerState `json:"state"`
	LastState corev1.ContainerState `json:"lastState"`
}

// probation is how long a container must run before it counts, given its last run. It is zero if that was no crash.
func probation(last *corev1.ContainerStateTerminated) time.Duration {
	if last == nil {
		return 0
	}
	length := max(0, last.FinishedAt.Sub(last.StartedAt.Time))
	switch {
	case last.Reason == "Unknown", last.Reason == "ContainerStatusUnknown":
		return 0 // the runtime lost the container, as when the node is reset
	case length > settledRun && (last.ExitCode == 0 || last.ExitCode == exitOnSIGTERM):
		return 0 // it was asked to stop, as when the node is shut down
	}
	// The runs of a crash loop vary in length, so outliving the last one by a little shows nothing.
	return min(MaxProbation, 2*min(length, MaxProbation)+statusLag)
}

// RecentCrash returns the crash that keeps a Ready pod from counting, or nil. With no probe, a container
// in a crash loop is Ready whenever it runs.
func (p *Pod) RecentCrash(reader gates.Reader) *Finding {
	// The init containers that still run in a Ready pod are its sidecars.
	for _, runs := range slices.Concat(p.Status.InitContainers, p.Status.Containers) {
		needed := probation(runs.LastState.Terminated)
		if runs.State.Running == nil || needed == 0 {
			continue
		}
		started := runs.State.Running.StartedAt.Time
		if !reader.Lasted(fmt.Sprintf("%s %s runs since %d", p.UID, runs.Name, started.Unix()), gates.Age(reader, started), needed) {
			crash := ofExit(gates.Pods.Ref(p.Namespace, p.Name), runs)
			return &crash
		}
	}
	return nil
}

// RecentlyCrashed is the blocker for a crash that RecentCrash has found.
func (s Search) RecentlyCrashed(ctx context.Context, subject string, crash Finding) gates.Result {
	return s.Add(ctx, gates.Waits(ReasonRecentlyCrashed, "%s has not stayed up long enough since a crash", subject).
		WithHint("The container counts as ready once it has run for longer than it did before the crash, or for %s.", MaxProbation), crash)
}
