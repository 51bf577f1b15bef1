package bench

import (
	"context"
	"errors"
	"log"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	if _, ok := h.pods.await(patience, pods[armNone], takenUp); !ok {
		return ends, errors.New("the kubelet does not take up the pod")
	}
	for i, s := range courses[0].steps {
		time.Sleep(h.random.upTo(s.within))
		for _, c := range courses {
			if err := c.steps[i].change(ctx); err != nil {
				return ends, err
			}
		}
	}
	for arm, pod := range pods {
		ends[arm] = h.judge(ctx, courseOf(arm), pod)
	}
	for _, c := range courses {
		err = errors.Join(err, h.clear(ctx, c.n))
	}
	return ends, err
}

// clear removes what would burden later races. Deleting the namespace would keep the control plane busy for longer.
func (h *heat) clear(ctx context.Context, n *fixture.Namespace) error {
	var now metav1.DeleteOptions
	return errors.Join(
		n.DeleteClusterWide(ctx),
		client.IgnoreNotFound(h.api.AppsV1().Deployments(n.Name).Delete(ctx, fixture.WebhookServer, now)),
		client.IgnoreNotFound(h.api.CoreV1().Services(n.Name).Delete(ctx, fixture.WebhookServer, now)),
		h.api.CoreV1().Pods(n.Name).DeleteCollection(ctx, now, metav1.ListOptions{}))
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
func (h *heat) judge(ctx context.Context, c *course, pod *corev1.Pod) (e end) {
	deadline := time.Now().Add(fixture.Patience)
	var output string
	for {
		seen, ok := h.pods.await(time.Until(deadline), pod, func(s sighting) bool { return over(s) || c.Silent && s.started() })
		if !ok {
			break
		}
		e.restarts = restartsOf(seen.Pod)
		if seen.Status.Phase == corev1.PodSucceeded && e.restarts == 0 {
			return end{}
		}
		output, _ = c.n.Log(ctx, pod.Name, fixture.App) // there is none if an init container failed
		if over(seen) || strings.Contains(output, c.Fault) || time.Now().After(deadline) {
			break
		}
		time.Sleep(300 * time.Millisecond)
	}
	e.failed, e.otherFault = true, !strings.Contains(output, c.Fault)
	if ctx.Err() == nil && (e.otherFault || pod.Annotations != nil) {
		logs, _ := h.Run(ctx, "kubectl", "logs", "--namespace", pod.Namespace, pod.Name, "--all-containers", "--ignore-errors")
		log.Printf("Pod %s/%s failed, with %d restarts and the annotations %v:\n%s", pod.Namespace, pod.Name, e.restarts, pod.Annotations, logs)
	}
	return e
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
