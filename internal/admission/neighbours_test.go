package admission_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"ready.io/readygate/internal/gated"
)

// neighbour is another mutating webhook, for pods whose label "neighbour" is
// when. It adds a mesh, resizes the app and moves every image to a mirror.
func neighbour(when string) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if pod.Labels["neighbour"] != when {
			return admission.Allowed("")
		}
		size := corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("96Mi")}}
		pod.Spec.Containers[0].Resources = size
		pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0,
			corev1.Container{Name: "istio-init", Image: "mesh", Resources: size},
			corev1.Container{Name: "istio-proxy", Image: "mesh", Resources: size, RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
			corev1.Container{Name: "fetch-secrets", Image: "mesh", Resources: size},
		)
		for i := range pod.Spec.InitContainers {
			pod.Spec.InitContainers[i].Image = "mirror.example.com/" + pod.Spec.InitContainers[i].Image
		}
		changed, err := json.Marshal(pod)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})}
}

func initNames(pod *corev1.Pod) (all []string) {
	for _, c := range pod.Spec.InitContainers {
		all = append(all, c.Name)
	}
	return all
}

func TestBesideAnotherWebhook(t *testing.T) {
	orders := map[string][]string{
		needs:         {"readygate", "istio-init", "istio-proxy", "fetch-secrets"},
		"tcp:db:5432": {"istio-init", "istio-proxy", "readygate", "fetch-secrets"},
	}
	images := map[string]string{"before": options.Mutate.Image, "after": "mirror.example.com/" + options.Mutate.Image}
	for when, image := range images {
		for requirement, order := range orders {
			t.Run(when+" "+requirement, func(t *testing.T) {
				t.Parallel()
				pod := newPod(namespace(t), requirement)
				pod.Labels = map[string]string{"neighbour": when}
				require.NoError(t, server.Client.Create(t.Context(), pod))

				require.Equal(t, order, initNames(pod))
				assert.Equal(t, image, gated.Container(&pod.Spec).Image)
				assert.Equal(t, corev1.PodQOSGuaranteed, pod.Status.QOSClass)
			})
		}
	}
}
