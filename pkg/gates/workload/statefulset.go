package workload

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

// StatefulSet serves statefulset:.
func StatefulSet(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	var s statefulSet
	return gates.WhenPresent(ctx, c.reader, c.Target, &s, func() (gates.Result, error) {
		desired := ptr.Deref(s.Spec.Replicas, 1)
		r := rollout{
			meta: &s.ObjectMeta, selector: s.Spec.Selector, template: s.Spec.Template.PodSpec(), observedGeneration: s.Status.ObservedGeneration,
			desired: desired, existing: s.Status.Replicas, available: s.Status.AvailableReplicas,
			toUpdate: desired, updated: s.Status.UpdatedReplicas,
			empty: c.scaledToZero(),
		}
		strategy := s.Spec.UpdateStrategy
		if strategy.RollingUpdate != nil {
			// Pods below the partition are meant to keep the old template.
			r.toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
		}
		if s.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && r.toUpdate == desired {
			r.awaitedRevision = s.Status.UpdateRevision
		}
		if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && r.updated < r.existing {
			r.stuck = updatesOnDelete()
		}
		return c.rolledOut(ctx, r)
	})
}
