package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// DryRun sends an object's JSON through admission, stores nothing, and returns the JSON that would have been stored.
// If o has a name, the request is a forced server-side apply; otherwise it is a create.
// fieldValidation is one of the metav1.FieldValidation values.
func (c *Cluster) DryRun(ctx context.Context, o gates.Objects, object []byte, fieldValidation string) ([]byte, error) {
	request := c.request(http.MethodPost, o)
	if o.Name != "" {
		request = c.request(http.MethodPatch, o).Name(o.Name).SetHeader("Content-Type", string(types.ApplyPatchType)).Param("force", "true")
	}
	request.Param("dryRun", metav1.DryRunAll).Param("fieldValidation", fieldValidation).Param("fieldManager", "kubectl-ready")
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	result := request.Body(object).MaxRetries(0).Do(ctx)
	if err := result.Error(); err != nil { // unlike Raw, Error decodes the server's Status
		return nil, err
	}
	return result.Raw()
}

// ErrNoGate is TryInjection's answer when the pod was admitted as it was.
var ErrNoGate = errors.New("the pod got no gate")

// TryInjection creates an annotated pod as a dry run. Its image is never pulled, but policies may look at it.
func (c *Cluster) TryInjection(ctx context.Context, namespace, image string) (err error) {
	// A LimitRange may refuse any size but its default; a quota or a policy may insist on one, small or not.
	for _, size := range []corev1.ResourceList{
		nil,
		{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("16Mi")},
		{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")},
	} {
		err = c.tryPod(ctx, namespace, trialPod(image, size))
		if !refusal.Of(err).Denied {
			break
		}
	}
	return err
}

func (c *Cluster) tryPod(ctx context.Context, namespace string, pod *corev1.Pod) error {
	body, err := json.Marshal(pod)
	if err != nil {
		return err
	}
	body, err = c.DryRun(ctx, gates.Pods.Ref(namespace, "").Objects(), body, metav1.FieldValidationIgnore)
	if err != nil {
		return err
	}
	var admitted corev1.Pod
	if err := json.Unmarshal(body, &admitted); err != nil {
		return err
	}
	if !podstate.Of(&admitted).Undecided() {
		return ErrNoGate
	}
	return nil
}

// trialPod meets Pod Security's restricted level.
func trialPod(image string, size corev1.ResourceList) *corev1.Pod {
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
				Name:      "app",
				Image:     image,
				Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
