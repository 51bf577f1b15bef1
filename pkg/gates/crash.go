package gates

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// maxProbation is the longest that a container must run after a crash before it counts.
	maxProbation = 30 * time.Second
	// statusLag allows for times in whole seconds, and for a status that says "running" for a while after an exit.
	statusLag = 5 * time.Second
	// settledRun is the length of run after which the kubelet, too, no longer sees a crash loop.
	settledRun = 10 * time.Minute

	exitOnSIGTERM = 143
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
	return min(maxProbation, 2*min(length, maxProbation)+statusLag)
}

// recentCrash returns the crash that keeps a Ready pod from counting, or nil. With no probe, a container
// in a crash loop is Ready whenever it runs.
func (c *check) recentCrash(p *podState) *cause {
	// The init containers that still run in a Ready pod are its sidecars.
	for _, runs := range slices.Concat(p.Status.InitContainers, p.Status.Containers) {
		needed := probation(runs.LastState.Terminated)
		if runs.State.Running == nil || needed == 0 {
			continue
		}
		started := runs.State.Running.StartedAt.Time
		if !c.lasted(fmt.Sprintf("%s %s runs since %d", p.UID, runs.Name, started.Unix()), c.age(started), needed) {
			crash := causeOfExit(pods.ref(p.Namespace, p.Name), runs)
			return &crash
		}
	}
	return nil
}

func (c *check) recentlyCrashed(ctx context.Context, subject string, crash cause) Result {
	result := waiting("RecentlyCrashed", "%s has not stayed up long enough since a crash", subject).
		withHint("It counts once it has outlived the run that crashed, which takes %s at most.", maxProbation)
	if !c.seesInto(crash.about.namespace) {
		return result
	}
	if !c.memo.maySeekCause() {
		crash.log = ContainerLog{} // only the log costs a request
	}
	return c.addCause(ctx, result, crash)
}

// endpointsStayUp holds unless too many of a Service's ready endpoints are pods that have just crashed.
// A restart rewrites the pod's slice, so a Service whose slices are older than any probation needs no look at its pods.
func (c *check) endpointsStayUp(ctx context.Context, service *corev1.Service, backends []backend, needed int) (Result, error) {
	if len(c.set.backers) > 0 {
		return ready(), nil // the set checks the workloads behind this Service, with one list of pods for them all
	}
	stable := 0
	recent := map[string]bool{}
	for _, b := range backends {
		switch {
		case !b.serving:
		case b.Pod == "" || c.age(b.sliceWritten) >= maxProbation:
			stable++
		default:
			recent[b.Pod] = true
		}
	}
	if stable >= needed || len(service.Spec.Selector) == 0 {
		return ready(), nil
	}
	var crashes []cause
	err := c.eachPod(ctx, pods.ref(service.Namespace, "").matching(labels.FormatLabels(service.Spec.Selector)), func(p *podState) {
		if !recent[p.Name] {
			return
		}
		if crash := c.recentCrash(p); crash != nil {
			crashes = append(crashes, *crash)
		}
	})
	switch {
	case apierrors.IsForbidden(err):
		return ready(), nil // for a caller who may not list the pods, the endpoints alone decide
	case err != nil:
		return Result{}, err
	case len(crashes) == 0, countServing(backends)-len(crashes) >= needed:
		return ready(), nil
	}
	return c.recentlyCrashed(ctx, "an endpoint of "+services.ref(service.Namespace, service.Name).String(), crashes[0]), nil
}
