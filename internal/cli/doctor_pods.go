package cli

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/metadata"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/requires"
)

const ungatedHint = "A pod created before readygate was installed, or in an excluded namespace, does not wait. Recreate it to gate it."

// checkInjection is never a mere warning: it is the one check that shows that gating works.
func (c connection) checkInjection(ctx context.Context, covered *metav1.LabelSelector) check {
	const name = "injection"
	namespace := c.coveredNamespace(ctx, covered)
	pod, err := c.client.CoreV1().Pods(namespace).Create(ctx, trialPod(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		return check{name, healthProblem, err.Error(), "Name a namespace in which you can create a pod, with -n."}
	case err != nil:
		return check{name, healthProblem, err.Error(), "Annotated pods are refused until this works."}
	case podstate.Container(&pod.Spec) == nil && !podstate.HasSchedulingGate(pod):
		return check{name, healthProblem, "a dry-run pod in namespace " + namespace + " got no gate", "Annotated pods there start without waiting. Is the namespace excluded?"}
	}
	return check{Name: name, Status: healthOK, Message: "a dry-run pod in namespace " + namespace + " got its gate"}
}

// coveredNamespace is the caller's namespace, unless the webhook leaves that out, as it does its own.
func (c connection) coveredNamespace(ctx context.Context, covered *metav1.LabelSelector) string {
	selector, err := metav1.LabelSelectorAsSelector(covered)
	if err != nil || covered == nil {
		return c.namespace
	}
	own, err := c.client.CoreV1().Namespaces().Get(ctx, c.namespace, metav1.GetOptions{})
	if err != nil || selector.Matches(labels.Set(own.Labels)) {
		return c.namespace
	}
	others, err := c.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "status.phase=Active"})
	if err != nil || len(others.Items) == 0 {
		return c.namespace
	}
	return others.Items[max(0, slices.IndexFunc(others.Items, func(n corev1.Namespace) bool { return n.Name == metav1.NamespaceDefault }))].Name
}

// trialPod meets Pod Security's restricted level, and names resources for the sake of quotas.
func trialPod() *corev1.Pod {
	resources := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "readygate-doctor", Annotations: map[string]string{names.Requires: "configmap:readygate-doctor"}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:      "app",
			Image:     "registry.example.com/readygate-doctor:1",
			Resources: corev1.ResourceRequirements{Requests: resources, Limits: resources},
			SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot:             new(true),
				AllowPrivilegeEscalation: new(false),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		}}},
	}
}

func (c connection) checkUngated(ctx context.Context, namespace string) (check, []string) {
	const name = "pods"
	pods, err := c.ungatedPods(ctx, namespace)
	switch {
	case apierrors.IsForbidden(err) && namespace == metav1.NamespaceAll:
		return c.checkUngated(ctx, c.namespace)
	case err != nil:
		return lookFailed(name, err), []string{}
	case len(pods) > 0:
		return check{name, healthProblem, fmt.Sprintf("%s without a gate", count(len(pods), "annotated pod")), ungatedHint}, pods
	}
	return check{Name: name, Status: healthOK, Message: "no annotated pod in " + scopeText(namespace) + " lacks a gate"}, []string{}
}

// ungatedPods reads metadata only, since it has to look at nearly every pod.
func (c connection) ungatedPods(ctx context.Context, namespace string) ([]string, error) {
	client, err := metadata.NewForConfig(c.cfg)
	if err != nil {
		return nil, err
	}
	var pods []string
	o := metav1.ListOptions{LabelSelector: "!" + names.GatedLabel, FieldSelector: unfinished, Limit: pageSize}
	for {
		page, err := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace).List(ctx, o)
		if err != nil {
			return nil, err
		}
		for _, pod := range page.Items {
			if spec, err := requires.FromAnnotations(pod.Annotations); pod.DeletionTimestamp == nil && (err != nil || len(spec.Requirements) > 0) {
				pods = append(pods, pod.Namespace+"/"+pod.Name)
			}
		}
		if o.Continue = page.Continue; o.Continue == "" {
			return pods, nil
		}
	}
}
