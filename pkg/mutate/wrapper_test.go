package mutate_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/test/pods"
)

var token = corev1.VolumeMount{Name: "kube-api-access-x", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}

func podWithAVaultSecret(requirements string) *corev1.Pod {
	pod := pods.New("shop", requirements)
	app := &pod.Spec.Containers[0]
	app.Env, app.VolumeMounts = []corev1.EnvVar{{Name: "PASSWORD", Value: "vault:secret/data/db#password"}}, []corev1.VolumeMount{token}
	pod.Spec.InitContainers = []corev1.Container{{Name: "migrate", Env: slices.Clone(app.Env)}}
	return pod
}

func wrap(pod *corev1.Pod) {
	pods.Wrap(pod, corev1.Container{}, []string{"/vault/vault-env"}, func(string) string { return "/gate" })
}

func TestOurContainersRunInsideTheAppsWrapper(t *testing.T) {
	for _, when := range []string{"before", "after"} {
		t.Run("its webhook runs "+when, func(t *testing.T) {
			pod := podWithAVaultSecret(`crd:a http://api user=app password=$(PASSWORD) exec:"check"`)
			if when == "after" {
				pod, _ = pods.Inject(t, pod, options)
			}
			wrap(pod)
			pod, warnings := admit(t, pod)

			inits, app := pod.Spec.InitContainers, pod.Spec.Containers[0]
			require.Equal(t, []string{"copy-vault-env", "readygate", "migrate", "readygate-exec"}, pods.Names(inits))
			assert.Empty(t, warnings)
			assert.Empty(t, pod.Spec.SchedulingGates)
			for program, c := range map[string]corev1.Container{"/gate": inits[1], "/readygate-exec/gate": inits[3]} {
				assert.Equal(t, []string{"/vault/vault-env", program, "--keep-waiting"}, slices.Concat(c.Command, c.Args[:2]))
				assert.Subset(t, c.Env, append(app.Env, corev1.EnvVar{Name: "READYGATE_RESTART_AFTER", Value: "11m0s"}))
				assert.Subset(t, c.VolumeMounts, app.VolumeMounts)
			}
			assert.Len(t, podstate.Of(pod).Gate.Args.Checks, 2)

			pod.Annotations[names.Position] = "before:migrate"
			pod, _ = admit(t, pod)
			assert.Equal(t, []string{"copy-vault-env", "readygate", "readygate-exec", "migrate"}, pods.Names(pod.Spec.InitContainers))
		})
	}
}

func TestAGateThatReadsNoVariableGetsNoWrapperAndNoToken(t *testing.T) {
	pod := podWithAVaultSecret("tcp:db:5432")
	wrap(pod)
	pod, _ = admit(t, pod)
	gate := pod.Spec.InitContainers[0]
	require.Equal(t, names.Container, gate.Name)
	assert.Empty(t, gate.Command)
	assert.NotContains(t, gate.VolumeMounts, token)
}
