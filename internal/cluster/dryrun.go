package cluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
)

// ErrNoGate is TryInjection's answer when the pod was admitted as it was.
var ErrNoGate = errors.New("the pod got no gate")

// TryInjection creates an annotated pod as a dry run. Its image is never pulled, but policies may look at it.
func (c Pods) TryInjection(ctx context.Context, namespace, image string) error {
	pod, options := trialPod(image), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	admitted, err := c.Pods(namespace).Create(ctx, pod, options)
	// A LimitRange may refuse any size but its default; a quota or a policy may insist on one, small or not.
	for _, size := range [][2]string{{"10m", "16Mi"}, {"100m", "128Mi"}} {
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
			both := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(size[0]), corev1.ResourceMemory: resource.MustParse(size[1])}
			pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: both, Limits: both}
			admitted, err = c.Pods(namespace).Create(ctx, pod, options)
		}
	}
	if err == nil && !podstate.Of(admitted).Undecided() {
		return ErrNoGate
	}
	return err
}

// trialPod meets Pod Security's restricted level.
func trialPod(image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "readygate-dry-run",
			Labels:      map[string]string{"app.kubernetes.io/name": "readygate"},
			Annotations: map[string]string{names.Requires: "rbac:default"},
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                corev1.RestartPolicyNever,
			AutomountServiceAccountToken: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name:  "app",
				Image: image,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
