package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

const (
	armNone = iota
	armIdiom
	armReadygate
	arms
)

// heat is one run of a race: a pod for each arm, against the same timing.
type heat struct {
	*lab
	random dice
	round  int
}

// end is how one pod fared.
type end struct {
	failed     bool
	otherFault bool // it failed, but not as the race makes it
	restarts   int
}

func (h *heat) run(ctx context.Context, set setUp) (ends [arms]end, err error) {
	courses, err := set(ctx, h.lab)
	if err != nil {
		return ends, err
	}
	var pods [arms]*corev1.Pod
	courseOf := func(arm int) *course { return courses[arm%len(courses)] }
	for _, arm := range h.random.Perm(arms) {
		pods[arm] = h.entrant(courseOf(arm), arm)
		if err := courseOf(arm).n.Create(ctx, pods[arm]); err != nil {
			return ends, err
		}
	}
	// On a busy node pods take seconds to start. Timed from their creation, most races would be over by then.
	if _, err := h.pods.await(ctx, pods[armNone], takenUp); err != nil {
		return ends, err
	}
	for i, s := range courses[0].steps {
		if err := pause(ctx, h.random.upTo(s.within)); err != nil {
			return ends, err
		}
		for _, c := range courses {
			if err := c.steps[i].change(ctx); err != nil {
				return ends, err
			}
		}
	}
	for arm, pod := range pods {
		if ends[arm], err = h.judge(ctx, courseOf(arm), pod); err != nil {
			return ends, err
		}
	}
	for _, c := range courses {
		err = errors.Join(err, h.clear(ctx, c.n))
	}
	return ends, err
}

// takenUp says that the kubelet has begun to start the pod.
func takenUp(s sighting) bool { return s.Status.StartTime != nil }

func (h *heat) entrant(c *course, arm int) *corev1.Pod {
	switch arm {
	case armNone:
		return c.Pod(h.Env, "none", nil)
	case armIdiom:
		pod := c.Pod(h.Env, "idiom", nil)
		pod.Spec.InitContainers = []corev1.Container{{Name: "wait", Image: kubectlImage, Command: []string{"sh", "-c", c.idiom}}}
		return pod
	default:
		// Every form of the requirement, in both modes.
		modes := len(fixture.Modes)
		annotations := fixture.Requires(c.Requirements[h.round/modes%len(c.Requirements)], fixture.Modes[h.round%modes])
		if c.stableFor > 0 {
			annotations[names.StableFor] = c.stableFor.String()
		}
		pod := c.Pod(h.Env, "readygate", annotations)
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure // or there could be no restart to count
		return pod
	}
}

// judge waits for a pod's end. One that never starts has failed too.
func (h *heat) judge(ctx context.Context, c *course, pod *corev1.Pod) (e end, err error) {
	waiting, cancel := context.WithTimeout(ctx, fixture.Patience)
	defer cancel()
	var seen sighting
	var output string
	for {
		if seen, err = h.pods.await(waiting, pod, func(s sighting) bool { return over(s) || c.Silent && s.started() }); err != nil {
			break
		}
		if e.restarts = restartsOf(seen.Pod); seen.Status.Phase == corev1.PodSucceeded && e.restarts == 0 {
			return end{}, nil
		}
		output, _ = c.n.Log(ctx, pod.Name, fixture.App) // there is none if an init container failed
		if over(seen) || strings.Contains(output, c.Fault) || pause(waiting, 300*time.Millisecond) != nil {
			break
		}
	}
	e.failed, e.otherFault = true, !strings.Contains(output, c.Fault)
	if ctx.Err() == nil && (e.otherFault || pod.Annotations != nil) {
		logs, _ := h.Run(ctx, "kubectl", "logs", "--namespace", pod.Namespace, pod.Name, "--all-containers", "--ignore-errors")
		log.Printf("Pod %s/%s failed, with %d restarts and the annotations %v:\n%s", pod.Namespace, pod.Name, e.restarts, pod.Annotations, logs)
	}
	return e, ctx.Err()
}

func over(s sighting) bool {
	return s.Status.Phase == corev1.PodSucceeded || s.Status.Phase == corev1.PodFailed || restartsOf(s.Pod) > 0
}

func restartsOf(pod *corev1.Pod) (restarts int) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		restarts += int(status.RestartCount)
	}
	return restarts
}
