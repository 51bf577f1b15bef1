package gates

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rolledOut believes a status that passes only as far as the pods bear it out. The controllers of
// StatefulSets and DaemonSets count a terminating pod for as long as it is Ready, and any status can lag.
func (c *check) rolledOut(ctx context.Context, r rollout) (Result, error) {
	result := c.rolloutStatus(r)
	own := pods.ref(r.meta.Namespace, "").matching(metav1.FormatLabelSelector(r.selector))
	switch {
	case result.idle != "", result.State != Ready && (r.desired == 0 || result.Reason == reasonStaleStatus):
		return result, nil
	case result.State != Ready:
		return c.withCauseOfRollout(ctx, result, r), nil
	}
	var seen, deleted int
	var crashes []cause
	serving, stable := map[string]bool{}, map[string]bool{}
	err := c.eachPod(ctx, own, func(p *podState) {
		if !c.mayControl(r.meta, p) {
			return
		}
		seen++
		if p.DeletionTimestamp != nil {
			deleted++
		}
		if !p.serves() {
			return
		}
		replica := p.Name
		if c.target.resource == daemonSets {
			// During a surge a node has two pods, and still counts once.
			replica = cmp.Or(p.Spec.NodeName, p.Name)
		}
		serving[replica] = true
		if crash := c.recentCrash(p); crash != nil {
			crashes = append(crashes, *crash)
			return
		}
		stable[replica] = true
	})
	needed := cmp.Or(c.r.Min, int(r.desired))
	switch {
	case apierrors.IsForbidden(err) && !c.forPod:
		result.Notes = []Note{{Reason: "PodsNotChecked", Message: fmt.Sprintf(
			"you may not list pods in namespace %s, so this rests on the status of %s, which may count a pod that is being deleted", own.Namespace, c.target)}}
	case err != nil:
		return Result{}, err
	// With no pod here to go by, as when a control plane runs them in other clusters, the status stands.
	case seen > 0 && len(serving) < needed:
		result = waiting(reasonReplicasUnavailable, "%s has %d of the %d Ready pods required, and %d being deleted", c.target, len(serving), needed, deleted).
			withHint("Its status counts more than serve. See them: %s", command("kubectl", inNamespace(own.Namespace), []string{"get", "pods", "-l", own.Selector}))
		return c.withCauseOfRollout(ctx, result, r), nil
	case seen > 0 && len(stable) < needed:
		return c.recentlyCrashed(ctx, "a pod of "+c.target.String(), crashes[0]), nil
	}
	return result, nil
}

func (c *check) withCauseOfRollout(ctx context.Context, result Result, r rollout) Result {
	// Once every pod of the current template exists, a refusal is left over from an earlier template.
	if r.refusal.text != "" && r.updated < r.toUpdate {
		// The refusal is in the target's own status, so whoever may read the target may see its words.
		result = c.addCause(ctx, result, cause{about: r.refusal.about, text: r.refusal.text})
		detail := c.why("", r.refusal.detail)
		result.Message += detail
		result.Cause.Message += detail
		return result
	}
	found := c.causeBeneath(ctx, beneath{r.meta.Namespace, metav1.FormatLabelSelector(r.selector), r.meta, r.template})
	if r.awaitedRevision != "" && found.revision != "" && found.revision != r.awaitedRevision && !found.slight {
		found.hint = "The pod has an earlier template, and is not replaced while it is not Ready. Delete it: " + found.about.kubectl("delete")
	}
	return c.addCause(ctx, result, found)
}

// mayControl errs towards yes, for an orphan and for any ReplicaSet's pod: counting too many only leaves the answer to the status.
func (c *check) mayControl(workload *metav1.ObjectMeta, p *podState) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner == nil || owner.UID == workload.UID || c.target.resource == deployments && owner.Kind == "ReplicaSet"
}
