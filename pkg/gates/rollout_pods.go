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
	case result.State != Ready && r.refusal != "":
		return cause{text: r.refusal}.addTo(result), nil
	case result.State != Ready:
		return c.withCause(ctx, result, beneath{own.Namespace, own.Selector, r.meta, r.template}), nil
	}
	var seen, deleted int
	serving := map[string]bool{}
	err := c.eachPod(ctx, own, func(p *podState) {
		if !c.mayControl(r.meta, p) {
			return
		}
		seen++
		switch {
		case p.DeletionTimestamp != nil:
			deleted++
		case !p.serves():
		case c.target.resource == daemonSets:
			// During a surge a node has two pods, and still counts once.
			serving[cmp.Or(p.Spec.NodeName, p.Name)] = true
		default:
			serving[p.Name] = true
		}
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
		return waiting(reasonReplicasUnavailable, "%s has %d of the %d Ready pods required, and %d being deleted", c.target, len(serving), needed, deleted).
			withHint("Its status counts more than serve. See them: %s", command("kubectl", inNamespace(own.Namespace), []string{"get", "pods", "-l", own.Selector})), nil
	}
	return result, nil
}

// mayControl errs towards yes, for an orphan and for any ReplicaSet's pod: counting too many only leaves the answer to the status.
func (c *check) mayControl(workload *metav1.ObjectMeta, p *podState) bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return owner == nil || owner.UID == workload.UID || c.target.resource == deployments && owner.Kind == "ReplicaSet"
}
