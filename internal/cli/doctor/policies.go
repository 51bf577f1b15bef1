package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/policy"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
)

// Policies finds what was meant to gate pods and does not. It says nothing of what the caller may not list.
func (d Doctor) Policies(ctx context.Context) (checks []Check) {
	each := func(resource schema.GroupVersionResource, visit func(*metav1.PartialObjectMetadata)) error {
		return d.Cluster.List(ctx, gates.Objects{Resource: resource, MetadataOnly: true}, func(item []byte) error {
			var object metav1.PartialObjectMetadata
			err := json.Unmarshal(item, &object)
			visit(&object)
			return err
		})
	}
	var annotated, idle, unlabelled []string
	_ = each(corev1.SchemeGroupVersion.WithResource("namespaces"), func(n *metav1.PartialObjectMetadata) {
		if n.Labels[policy.Label] != policy.Enabled {
			unlabelled = append(unlabelled, n.Name)
		}
		if metav1.HasAnnotation(n.ObjectMeta, names.Requires) {
			annotated = append(annotated, "Namespace "+n.Name)
		}
	})
	_ = each(corev1.SchemeGroupVersion.WithResource("serviceaccounts"), func(a *metav1.PartialObjectMetadata) {
		if metav1.HasAnnotation(a.ObjectMeta, names.Requires) {
			annotated = append(annotated, "ServiceAccount "+a.Namespace+"/"+a.Name)
		}
	})
	hint := ""
	_ = each(v1alpha1.Policies, func(p *metav1.PartialObjectMetadata) {
		if slices.Contains(unlabelled, p.Namespace) {
			idle, hint = append(idle, p.Namespace+"/"+p.Name), policy.EnableHint(p.Namespace)
		}
	})
	if len(idle) > 0 {
		checks = append(checks, Check{"policies", Problem, "a ReadyPolicy has no effect in a namespace without the label: " + sanitize.FirstFew(idle, ", "), "Label each, as in: " + hint})
	}
	if len(annotated) > 0 {
		checks = append(checks, Check{"annotations", Warning, names.Requires + " has no effect on " + sanitize.FirstFew(annotated, ", "), "To gate pods that you cannot annotate, write a ReadyPolicy."})
	}
	return checks
}
