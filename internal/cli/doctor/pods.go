package doctor

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/sanitize"
)

// UngatedHint explains an annotated pod that has no gate.
const UngatedHint = "A pod created before readygate was installed, or in an excluded namespace, does not wait. Recreate the pod to make it wait."

// checkInjection is never a mere warning: it is the one check that shows that gating works.
func (d Doctor) checkInjection(ctx context.Context, covered *metav1.LabelSelector) Check {
	const name = "injection"
	namespace := d.coveredNamespace(ctx, covered)
	switch err := d.Cluster.TryInjection(ctx, namespace, "registry.example.com/readygate-doctor:1"); {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return Check{name, Problem, err.Error(), "Name a namespace in which you can create a pod, with -n."}
	case errors.Is(err, cluster.ErrNoGate):
		return Check{name, Problem, "a dry-run pod in namespace " + namespace + " got no gate", "Annotated pods there start without waiting. Check the chart's webhook.excludedNamespaces and webhook.namespaceSelector."}
	case err != nil:
		return Check{name, Problem, err.Error(), "Annotated pods are refused until this works."}
	}
	return Check{Name: name, Status: OK, Message: "a dry-run pod in namespace " + namespace + " got its gate"}
}

// coveredNamespace is the caller's namespace, unless the webhook leaves that out, as it does its own.
func (d Doctor) coveredNamespace(ctx context.Context, covered *metav1.LabelSelector) string {
	selector, err := metav1.LabelSelectorAsSelector(covered)
	if err != nil || covered == nil {
		return d.Namespace
	}
	own, err := d.Client.CoreV1().Namespaces().Get(ctx, d.Namespace, metav1.GetOptions{})
	if err != nil || selector.Matches(labels.Set(own.Labels)) {
		return d.Namespace
	}
	others, err := d.Client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "status.phase=Active"})
	if err != nil || len(others.Items) == 0 {
		return d.Namespace
	}
	return others.Items[max(0, slices.IndexFunc(others.Items, func(n corev1.Namespace) bool { return n.Name == metav1.NamespaceDefault }))].Name
}

// PodsIn looks for gates that cannot run, and for annotated pods without one, which it also returns as NAMESPACE/NAME.
// Refused all namespaces, it looks at the caller's.
func (d Doctor) PodsIn(ctx context.Context, namespace string) (checks []Check, ungated []string) {
	const name = "pods"
	ungated = []string{}
	waiting, err := d.Pods.Waiting(ctx, namespace)
	if err == nil {
		err = d.Pods.EachUnlabelled(ctx, namespace, func(pod *metav1.PartialObjectMetadata) {
			if podstate.WantsGate(&pod.ObjectMeta) {
				ungated = append(ungated, pod.Namespace+"/"+pod.Name)
			}
		})
	}
	switch {
	case apierrors.IsForbidden(err) && namespace == metav1.NamespaceAll:
		return d.PodsIn(ctx, d.Namespace)
	case err != nil:
		return []Check{lookFailed(name, err)}, []string{}
	}
	found := Check{Name: name, Status: OK, Message: "no annotated pod in " + ScopeText(namespace) + " lacks a gate"}
	if len(ungated) > 0 {
		found = Check{name, Problem, sanitize.Count(len(ungated), "annotated pod") + " without a gate", UngatedHint}
	}
	return append(checkGates(waiting), found), ungated
}

// checkGates says nothing when all is well: with no pod waiting, it has seen no gate run.
func checkGates(waiting []*corev1.Pod) []Check {
	var faults []string
	for _, pod := range waiting {
		if p := podstate.Of(pod); p.Gate != nil && p.Gate.Fault != "" {
			faults = append(faults, "pod "+p.Key()+": "+p.Gate.Fault)
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return []Check{{"gates", Problem, "the gate cannot run in " + sanitize.FirstFew(faults, "; "),
		"For an image that cannot be pulled, see the chart's image and gate values, and recreate the pods. \"helm test\" runs a gate."}}
}

// ScopeText names a namespace, or all of them.
func ScopeText(namespace string) string {
	if namespace == metav1.NamespaceAll {
		return "any namespace"
	}
	return "namespace " + namespace
}
