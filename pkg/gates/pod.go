package gates

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// podState is as much of a pod as a check needs.
type podState struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64           `json:"observedGeneration"`
		Phase              corev1.PodPhase `json:"phase"`
		Conditions         conditions      `json:"conditions"`
		InitContainers     []containerRuns `json:"initContainerStatuses"`
		Containers         []containerRuns `json:"containerStatuses"`
	} `json:"status"`
}

func (p *podState) finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// replaced is true of an evicted or terminating pod, which lingers beside its successor.
func (p *podState) replaced() bool {
	return p.DeletionTimestamp != nil || p.finished() && metav1.GetControllerOfNoCopy(p) != nil
}

// stale allows for kubelets that report no generation.
func (p *podState) stale() bool {
	return p.Status.ObservedGeneration != 0 && p.Status.ObservedGeneration < p.Generation
}

func (p *podState) serves() bool {
	return p.DeletionTimestamp == nil && !p.finished() && p.Status.Conditions.find(string(corev1.PodReady)).isTrue()
}

func (p *podState) isReady() bool { return p.serves() && !p.stale() }

func (c *check) pod(ctx context.Context) (Result, error) {
	if c.r.Selector != "" {
		return c.selectedPods(ctx)
	}
	var p podState
	return c.whenPresent(ctx, c.target, &p, func() (Result, error) {
		switch {
		case p.Status.Phase == corev1.PodSucceeded && c.inSet():
			return ready(p.UID), nil
		case p.finished():
			return hopeless(waiting("PodFinished", "%s has ended, in phase %s", c.target, p.Status.Phase).
				withHint("It will not be Ready again. To wait for work to finish, require a job:.")), nil
		case p.stale():
			return staleStatus(c.target, p.Status.ObservedGeneration, p.Generation), nil
		case !p.isReady():
			seen := p.Status.Conditions.find(string(corev1.PodReady))
			result := waiting(reasonPodNotReady, "%s is %s and not Ready%s", c.target, p.Status.Phase, c.why(seen.Reason, seen.Message)).
				withHint("See why: %s", c.target.kubectl("describe"))
			return c.addCause(ctx, result, c.causeOfNamed(ctx, c.target)), nil
		}
		if crash := c.recentCrash(&p); crash != nil {
			return c.recentlyCrashed(ctx, c.target.String(), *crash), nil
		}
		return ready(p.UID), nil
	})
}

func (c *check) selectedPods(ctx context.Context) (Result, error) {
	type readyPod struct {
		created int64
		uid     types.UID
	}
	var up []readyPod
	var crashes []cause
	matched := 0
	err := list(ctx, c, c.target.matching(c.r.Selector), func(p *podState) {
		if p.replaced() || p.Name == c.self {
			return
		}
		matched++
		if !p.isReady() {
			return
		}
		if crash := c.recentCrash(p); crash != nil {
			crashes = append(crashes, *crash)
			return
		}
		up = append(up, readyPod{p.CreationTimestamp.Unix(), p.UID})
	})
	if err != nil {
		return Result{}, err
	}
	needed := max(c.r.Min, 1)
	if c.r.All {
		needed = matched
	}
	see := command("kubectl", inNamespace(c.namespace), []string{"get", "pods", "-l", c.r.Selector})
	switch {
	case matched == 0:
		return waiting(reasonNoMatch, "the selector matches no live pod in namespace %s", c.namespace).
			withHint("Check the labels, and in= for another namespace: %s", see), nil
	case len(up)+len(crashes) < needed:
		result := waiting("TooFewPodsReady", "%d of %d matching pods are Ready, and %d must be", len(up)+len(crashes), matched, needed).withHint("See which are not: %s", see)
		return c.withCause(ctx, result, beneath{namespace: c.namespace, selector: c.r.Selector}), nil
	case len(up) < needed:
		return c.recentlyCrashed(ctx, "a matching pod", crashes[0]), nil
	}
	// Resting on the oldest lets spare pods come and go without a break.
	slices.SortFunc(up, func(a, b readyPod) int { return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.uid, b.uid)) })
	uids := make([]types.UID, needed)
	for i := range uids {
		uids[i] = up[i].uid
	}
	return ready(uids...), nil
}
