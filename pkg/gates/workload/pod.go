package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// Pod serves pod:.
func Pod(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	if c.Selector != "" {
		return c.selectedPods(ctx)
	}
	var p cause.Pod
	return gates.WhenPresent(ctx, c.reader, c.Target, &p, func() (gates.Result, error) {
		switch {
		case p.Finished():
			result := gates.Waits(reasons.PodFinished, "%s has ended, in phase %s", c.Object, p.Status.Phase).
				WithHint("It will not be Ready again. To wait for work to finish, run it as a Job and require job:NAME.").ForGood()
			if p.Status.Phase == corev1.PodSucceeded {
				return result.Intended("has run to completion"), nil
			}
			return result, nil
		case p.Stale():
			return gates.StaleStatus(c.Object, p.Status.ObservedGeneration, p.Generation), nil
		case !p.IsReady():
			seen := p.Status.Conditions.Find(string(corev1.PodReady))
			result := gates.Waits(reasons.PodNotReady, "%s is %s and not Ready", c.Object, p.Status.Phase).Quoting(c.Object, seen.Reason, seen.Message).
				WithHint("See why: %s", c.Object.Describe())
			return c.search().Add(ctx, result, c.search().InPod(ctx, c.Object)), nil
		}
		if crash := p.RecentCrash(c.reader); crash != nil {
			return c.search().RecentlyCrashed(ctx, c.Object.String(), *crash), nil
		}
		return gates.Holds(p.UID), nil
	})
}

func (c check) selectedPods(ctx context.Context) (gates.Result, error) {
	var up []*cause.Pod
	var unready []string
	var crashes []cause.Finding
	selected := c.Object.Matching(c.Selector)
	err := gates.List(ctx, c.reader, selected, func(p *cause.Pod) {
		switch {
		case p.Replaced():
		case !p.IsReady():
			unready = append(unready, p.Name)
		case p.RecentCrash(c.reader) != nil:
			crashes = append(crashes, *p.RecentCrash(c.reader))
		default:
			up = append(up, &cause.Pod{ObjectMeta: metav1.ObjectMeta{UID: p.UID, CreationTimestamp: p.CreationTimestamp}})
		}
	})
	if err != nil {
		return gates.Result{}, err
	}
	ready := len(up) + len(crashes)
	matched, needed := ready+len(unready), max(c.Min, 1)
	if c.All {
		needed = matched
	}
	see := gates.Kubectl(selected.Namespace, "get", "pods", "-l", c.Selector)
	switch {
	case matched == 0:
		return gates.Waits(gates.ReasonNoMatch, "the selector matches no live pod in namespace %s", selected.Namespace).
			WithHint("Check the labels. For pods in another namespace, add in=NAMESPACE to the requirement. See: %s", see), nil
	case ready < needed:
		result := gates.Waits(reasons.TooFewPodsReady, "%d of %d matching pods are Ready, and %d must be", ready, matched, needed).WithHint("See which are not: %s", see)
		if c.All {
			result.Message = fmt.Sprintf("%d of %d matching pods are Ready", ready, matched)
		}
		// min=all leaves out the pod that waits for the others, and a single unready one may be it.
		if c.All && matched == 1 {
			result.Object = gates.Pods.Ref(selected.Namespace, unready[0])
		} else if c.All && len(up) == matched-1 {
			result.Needs = []gates.Need{{Kind: gates.Pods.Kind, Namespace: selected.Namespace, Name: unready[0], Pods: 1, UnlessOwn: true}}
			result.Evidence = restingOnOldest(up, len(up)).Evidence
		}
		return c.search().Add(ctx, result, c.search().Among(ctx, selected, nil)), nil
	case len(up) < needed:
		return c.search().RecentlyCrashed(ctx, "a matching pod", crashes[0]), nil
	}
	return restingOnOldest(up, needed), nil
}

// restingOnOldest lets spare pods come and go without a break.
func restingOnOldest(up []*cause.Pod, needed int) gates.Result {
	slices.SortFunc(up, func(a, b *cause.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	uids := make([]types.UID, needed)
	for i := range uids {
		uids[i] = up[i].UID
	}
	return gates.Holds(uids...)
}
