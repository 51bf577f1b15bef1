package workload

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/cause"
)

// rolledOut believes a status that passes only as far as the pods bear it out. The controllers of
// StatefulSets and DaemonSets count a terminating pod for as long as it is Ready, and any status can lag.
func (c check) rolledOut(ctx context.Context, r rollout) (gates.Result, error) {
	result := c.rolloutStatus(r)
	own := r.pods()
	switch {
	case result.State != gates.Ready && (r.desired == 0 || result.Reason == gates.ReasonStaleStatus):
		return result, nil
	case result.State != gates.Ready:
		return c.withCauseOfRollout(ctx, result, r), nil
	}
	var seen, deleted int
	var crashes []cause.Finding
	serving, stable := map[string]bool{}, map[string]bool{}
	err := gates.List(ctx, c.reader, own, func(p *cause.Pod) {
		if !c.mayControl(r.meta, p) {
			return
		}
		seen++
		if p.DeletionTimestamp != nil {
			deleted++
		}
		if !p.Serves() {
			return
		}
		replica := p.Name
		if c.Object.Resource == gates.DaemonSets {
			// During a surge a node has two pods, and still counts once.
			replica = cmp.Or(p.Spec.NodeName, p.Name)
		}
		serving[replica] = true
		if crash := p.RecentCrash(c.reader); crash != nil {
			crashes = append(crashes, *crash)
			return
		}
		stable[replica] = true
	})
	needed := cmp.Or(c.Min, int(r.desired))
	switch {
	case apierrors.IsForbidden(err):
		result.Notes = []gates.Note{{Reason: reasons.PodsNotChecked, Message: fmt.Sprintf(
			"you may not list pods in namespace %s, so this rests on the status of %s, which may count a pod that is being deleted", own.Namespace, c.Object)}}
	case err != nil:
		return gates.Result{}, err
	// With no pod here to go by, as when a control plane runs them in other clusters, the status stands.
	case seen > 0 && len(serving) < needed:
		result = gates.Waits(reasons.ReplicasUnavailable, "%s has %d of the %d Ready pods required, and %d being deleted", c.Object, len(serving), needed, deleted).
			WithHint("Its status counts pods that no longer serve. See them: %s", gates.Kubectl(own.Namespace, "get", "pods", "-l", own.Selector))
		return c.withCauseOfRollout(ctx, result, r), nil
	case seen > 0 && len(stable) < needed:
		return c.search().RecentlyCrashed(ctx, "a pod of "+c.Object.String(), crashes[0]), nil
	}
	return result, nil
}

func (c check) withCauseOfRollout(ctx context.Context, result gates.Result, r rollout) gates.Result {
	// Once every pod of the current template exists, a refusal is left over from an earlier template.
	if r.refusal != "" && r.updated < r.toUpdate {
		who := "the API server"
		if strings.Contains(r.refusal, "quota") {
			who = "a quota"
		}
		result.Message += "; " + who + " refuses its pods"
		return result.Quoting(c.Object, "", r.refusal)
	}
	found := c.search().Among(ctx, r.pods(), &cause.Workload{Object: r.meta, Template: r.template})
	if r.awaitedRevision != "" && found.Revision != "" && found.Revision != r.awaitedRevision && !found.Slight {
		found.Hint = "The pod has an earlier template, and is not replaced while it is not Ready. Delete it: " + found.Object.Kubectl("delete")
	}
	return c.search().Add(ctx, result, found)
}

func (r rollout) pods() gates.Objects {
	return gates.Pods.Ref(r.meta.Namespace, "").Matching(metav1.FormatLabelSelector(r.selector))
}

// mayControl errs towards yes, for an orphan and for any ReplicaSet's pod: counting too many only leaves the answer to the status.
func (c check) mayControl(workload *metav1.ObjectMeta, p *cause.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner == nil || owner.UID == workload.UID || c.Object.Resource == gates.Deployments && owner.Kind == "ReplicaSet"
}
