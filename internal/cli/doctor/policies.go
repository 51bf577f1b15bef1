package doctor

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

type metadata = metav1.PartialObjectMetadata

// Policies finds policies, labels and annotations that do not do what was meant. It says nothing of what the caller may not list.
func (d Doctor) Policies(ctx context.Context) []Check {
	var namespaces []*metadata
	d.each(ctx, gates.Namespaces.GroupVersionResource, func(n *metadata) { namespaces = append(namespaces, n) })
	return slices.Concat(d.idlePolicies(ctx, namespaces), mistakenLabels(namespaces), d.idleAnnotations(ctx, namespaces))
}

func (d Doctor) each(ctx context.Context, resource schema.GroupVersionResource, visit func(*metadata)) {
	_ = gates.List(ctx, d.Cluster, gates.Objects{Resource: resource, MetadataOnly: true}, visit)
}

func (d Doctor) idlePolicies(ctx context.Context, namespaces []*metadata) []Check {
	unlabelled := slices.DeleteFunc(slices.Clone(namespaces), func(n *metadata) bool { return names.Policies.In(n.Labels) })
	var idle []string
	hint := ""
	d.each(ctx, v1alpha1.Policies, func(p *metadata) {
		if slices.ContainsFunc(unlabelled, func(n *metadata) bool { return n.Name == p.Namespace }) {
			idle, hint = append(idle, p.Namespace+"/"+p.Name), names.Policies.Command(p.Namespace)
		}
	})
	var checks []Check
	if len(idle) > 0 {
		checks = append(checks, Check{"policies", Problem, "a ReadyPolicy has no effect in a namespace without the label: " + sanitize.FirstFew(idle, ", "), "Label each of these namespaces, as in: " + hint})
	}
	_ = gates.List(ctx, d.Cluster, gates.Objects{Resource: v1alpha1.ClusterPolicies}, func(stored *policy.Object) {
		p := policy.Stored(*stored)
		var missed []string
		for _, n := range unlabelled {
			if p.SinglesOut(n.Name, n.Labels) {
				missed = append(missed, n.Name)
			}
		}
		if len(missed) > 0 {
			checks = append(checks, Check{"policies", Problem, p.String() + " selects namespaces without the label, and has no effect there: " + sanitize.FirstFew(missed, ", "),
				"Have whatever creates these namespaces add the label. For those that exist, run for each: " + names.Policies.Command(missed[0])})
		}
	})
	return checks
}

func mistakenLabels(namespaces []*metadata) (checks []Check) {
	for _, label := range names.NamespaceLabels {
		var mistaken []string
		for _, n := range namespaces {
			if value, set := n.Labels[label.Key]; set && label.IsMistaken(value) || !set && metav1.HasAnnotation(n.ObjectMeta, label.Key) {
				mistaken = append(mistaken, n.Name)
			}
		}
		if len(mistaken) > 0 {
			checks = append(checks, Check{"labels", Warning, label.Key + " has no effect, as an annotation or with another value, on Namespace " + sanitize.FirstFew(mistaken, ", "),
				"Label each of these namespaces, as in: " + label.Command(mistaken[0])})
		}
	}
	return checks
}

func (d Doctor) idleAnnotations(ctx context.Context, namespaces []*metadata) []Check {
	var annotated []string
	for _, n := range namespaces {
		if metav1.HasAnnotation(n.ObjectMeta, names.Requires) {
			annotated = append(annotated, "Namespace "+n.Name)
		}
	}
	d.each(ctx, gates.ServiceAccounts.GroupVersionResource, func(a *metadata) {
		if metav1.HasAnnotation(a.ObjectMeta, names.Requires) {
			annotated = append(annotated, "ServiceAccount "+a.Namespace+"/"+a.Name)
		}
	})
	if len(annotated) == 0 {
		return nil
	}
	return []Check{{"annotations", Warning, names.Requires + " has no effect on " + sanitize.FirstFew(annotated, ", "), "To gate pods that you cannot annotate, write a ReadyPolicy."}}
}
