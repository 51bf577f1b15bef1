package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestHeldPodListsEveryBlockerWhereverOneLooks(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		crd := fixture.CRD("Widget", "widgets", x.Namespace.Group(), "v1")
		blockers := []string{"rbac:editor:", "[NoBinding]", "crd:" + crd.Name + ": no CRD has this name", "configmap:settings:"}
		x.Create(fixture.Account("editor"), fixture.ConfigMap("present"),
			env.Pod("app", fixture.Requires("rbac:editor, configmap:present, crd:"+crd.Name+", configmap:settings", mode)))
		x.AwaitPod("app", fixture.Held(blockers...))
		x.AwaitEvent(blockers...)

		for _, view := range [][]string{{"describe", "pod", "app"}, {"ready", "status", "app"}} {
			out := x.Kubectl(view...)
			for _, blocker := range blockers {
				assert.Contains(t, out, blocker, "kubectl %s", view)
			}
		}
		if mode == "init" {
			x.AwaitLog("app", names.Container, append(blockers, "ok       configmap:present")...)
		}
		assert.Regexp(t, `app +`+mode+` +Waiting .* rbac:editor \[NoBinding\] and 2 more`, x.Kubectl("ready", "status"))

		x.Create(crd, fixture.ConfigMap("settings"), fixture.Role("edit", fixture.Rules("", "pods", "get")), fixture.Binding("editor", "Role", "edit"))
		x.AwaitPod("app", fixture.SucceededFirstTime)
		assert.Contains(t, x.Kubectl("ready", "status"), "No pod is waiting")
	})
}

func TestGateNeedsNoTokenAndMeetsRestrictedPodSecurity(t *testing.T) {
	const tokenDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	x := withReadygate(t)
	x.Kubectl("label", "namespace", x.Namespace.Name, "pod-security.kubernetes.io/enforce=restricted")
	for name, automount := range map[string]bool{"with-token": true, "without-token": false} {
		pod := env.Pod(name, fixture.Requires("configmap:settings", "init"))
		pod.Spec.AutomountServiceAccountToken = &automount
		pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
		x.Create(pod)
	}

	x.AwaitPod("without-token", fixture.Held("configmap:settings"))
	held := x.AwaitPod("with-token", fixture.Held("configmap:settings"))
	appMounts := held.Spec.Containers[0].VolumeMounts
	require.Len(t, appMounts, 1)
	require.Equal(t, tokenDir, appMounts[0].MountPath)
	for _, mount := range held.Spec.InitContainers[0].VolumeMounts {
		assert.NotEqual(t, appMounts[0].Name, mount.Name, "the gate has the app's token")
	}
	if env.Cluster != nil {
		mounts, err := env.Cluster.ProcFile(t.Context(), held, names.Container, "mountinfo")
		require.NoError(t, err)
		status, err := env.Cluster.ProcFile(t.Context(), held, names.Container, "status")
		require.NoError(t, err)
		assert.Contains(t, string(mounts), " /readygate ro")
		assert.Contains(t, string(status), "Uid:\t65532")
	}

	x.Create(fixture.ConfigMap("settings"))
	x.AwaitPod("with-token", fixture.SucceededFirstTime)
	x.AwaitPod("without-token", fixture.SucceededFirstTime)
}

func TestMalformedAnnotationFailsKubectlApply(t *testing.T) {
	x := withReadygate(t)
	apply := func(kind, apiVersion string, spec any, annotations map[string]string) (string, error) {
		manifest, err := json.Marshal(map[string]any{
			"apiVersion": apiVersion, "kind": kind, "spec": spec, "metadata": map[string]any{"name": "app", "annotations": annotations},
		})
		require.NoError(t, err)
		cmd := env.Command(t.Context(), "kubectl", "apply", "--validate=false", "--namespace", x.Namespace.Name, "--filename=-")
		cmd.Stdin = strings.NewReader(string(manifest))
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	for value, accepted := range map[string]bool{"configmap:a, servcie:db": false, "configmap:a, service:db": true} {
		pod := env.Pod("app", fixture.Requires(value, "scheduling"))
		podOut, podErr := apply("Pod", "v1", pod.Spec, pod.Annotations)
		deploymentOut, deploymentErr := apply("Deployment", "apps/v1", fixture.Deployment(pod).Spec, nil)
		if accepted {
			require.NoError(t, podErr, podOut)
			require.NoError(t, deploymentErr, deploymentOut)
			x.Kubectl("delete", "pod/app", "deployment/app")
			continue
		}
		assert.Error(t, podErr)
		assert.Error(t, deploymentErr)
		for _, out := range []string{podOut, deploymentOut} {
			assert.Regexp(t, `column 14.*"servcie".*service`, out)
		}
	}
}

func TestDoctorAndHelmTestFindTheInstallationWorking(t *testing.T) {
	x := withReadygate(t)
	out := x.Kubectl("ready", "doctor", "--wait")
	assert.Regexp(t, `ok +injection`, out)
	assert.Regexp(t, `ok +controller`, out)

	out, err := env.Helm(t.Context(), "test")
	require.NoError(t, err)
	assert.Regexp(t, `Phase: +Succeeded`, out)
}
