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

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

var changes = map[string]func(*corev1.Pod){
	// This one also resizes the app and moves every image to a mirror.
	"istio": func(pod *corev1.Pod) {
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
	},
	"consul": func(pod *corev1.Pod) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers,
			corev1.Container{Name: "consul-connect-inject-init", Image: "mesh"},
			corev1.Container{Name: "consul-dataplane", Image: "mesh", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)})
	},
	"linkerd-cni": func(pod *corev1.Pod) {
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, corev1.Container{Name: "linkerd-network-validator", Image: "mesh"})
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "linkerd-proxy", Image: "mesh"})
	},
	"mount": func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "db", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}})
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "db", MountPath: "/db"})
	},
	"harden": func(pod *corev1.Pod) {
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
	},
}

// neighbour is another mutating webhook, for pods whose label "neighbour" is
// when. It makes the change that their label "change" names.
func neighbour(when string) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if pod.Labels["neighbour"] != when {
			return admission.Allowed("")
		}
		changes[pod.Labels["change"]](&pod)
		changed, err := json.Marshal(pod)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})}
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
				pod := pods.New(namespace(t), requirement)
				pod.Labels = map[string]string{"neighbour": when, "change": "istio"}
				require.NoError(t, server.Client.Create(t.Context(), pod))

				require.Equal(t, order, pods.Names(pod.Spec.InitContainers))
				assert.Equal(t, image, podstate.Container(&pod.Spec).Image)
				assert.Equal(t, corev1.PodQOSGuaranteed, pod.Status.QOSClass)
			})
		}
	}
}

func TestTheOrderOfWebhooksDoesNotMatter(t *testing.T) {
	for change, c := range map[string]struct {
		requires, warning string
		inits             []string
		restricted        bool
	}{
		"consul":      {requires: "tcp:db:5432", inits: []string{"consul-connect-inject-init", "consul-dataplane", "readygate"}, warning: "accepts every connection"},
		"linkerd-cni": {requires: "http://api/", inits: []string{"readygate", "linkerd-network-validator"}, warning: "starts only after the gate"},
		"harden":      {requires: needs, inits: []string{"readygate"}, restricted: true},
		"mount":       {requires: "secret:db"},
	} {
		for _, when := range []string{"before", "after"} {
			t.Run(change+" "+when, func(t *testing.T) {
				t.Parallel()
				pod := pods.New(namespace(t), c.requires)
				shape{restricted: c.restricted}.enforce(t, pod.Namespace)
				pod.Labels = map[string]string{"neighbour": when, "change": change}
				admit(t, c.warning, pod)
				assert.Equal(t, c.inits, pods.Names(pod.Spec.InitContainers))
				assert.Equal(t, c.inits == nil, slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: names.SchedulingGate}))
			})
		}
	}
}
