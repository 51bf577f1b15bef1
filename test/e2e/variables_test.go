package e2e

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/cluster"
	"ready.io/readygate/test/fixture"
	"ready.io/readygate/test/pods"
)

// podOf is env.Pod with more in its spec. The fields of the first container go to the app.
func podOf(t *testing.T, name, requirements, spec string, args ...string) *corev1.Pod {
	pod := env.Pod(name, map[string]string{names.Requires: requirements}, args...)
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &pod.Spec))
	return pod
}

func appStarted(pod *corev1.Pod) error {
	if !fixture.AppStarted(pod) {
		return errors.New(fixture.Condition(pod).Message)
	}
	return nil
}

func TestACorrectedOrLateSecretReachesAWaitingGate(t *testing.T) {
	x := withReadygate(t)
	const (
		corrected = `containers: [{env: [{name: HOST, valueFrom: {secretKeyRef: {name: db, key: host}}}, {name: ADDRESS, value: "$(HOST):80"}]}]`
		late      = `containers: [{envFrom: [{configMapRef: {name: late, optional: true}}]}]`
	)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"host": "bakcend"}}
	x.Create(secret, fixture.Service("backend"), env.Pod("backend", nil, "serve"))
	waiters := map[string]struct {
		requires, spec, blocker string
		policy                  corev1.RestartPolicy
	}{
		"corrected-always": {"tcp:$(ADDRESS)", corrected, "[NameNotFound]", corev1.RestartPolicyAlways},
		"corrected-never":  {`exec:"/workload dial $(ADDRESS)"`, corrected, "[CommandFailed]", corev1.RestartPolicyNever},
		"late-on-failure":  {"tcp:$(ADDRESS)", late, "[VariableUnset]", corev1.RestartPolicyOnFailure},
	}
	for name, w := range waiters {
		pod := podOf(t, name, w.requires, w.spec, "dial", "$(ADDRESS)")
		pod.Spec.RestartPolicy = w.policy
		x.Create(pod)
	}
	for name, w := range waiters {
		x.AwaitPod(name, fixture.Held(w.blocker))
	}

	settings := fixture.ConfigMap("late")
	settings.Data = map[string]string{"ADDRESS": "backend:80"}
	x.Create(settings)
	require.NoError(t, x.Namespace.Change(t.Context(), secret, func() { secret.Data["host"] = []byte("backend") }))
	began := time.Now()
	x.AwaitPod("corrected-never", fixture.SucceededFirstTime)
	x.AwaitPod("late-on-failure", fixture.SucceededFirstTime)
	assert.Zero(t, fixture.Status(x.AwaitPod("corrected-always", appStarted), names.Container).RestartCount)
	t.Logf("all had started after %s", time.Since(began).Round(time.Second))
	assertNowhere(t, x, "bakcend")
}

func TestChecksRunBetweenThePodsOwnInitContainers(t *testing.T) {
	x := withReadygate(t)
	dialler := "image: " + env.WorkloadImage + ", args: [dial, 'backend:80']"
	positioned := podOf(t, "positioned", `exec:"/workload dial backend:80"`,
		"initContainers: [{name: fetch, image: "+env.WorkloadImage+"}, {name: migrate, "+dialler+"}]")
	positioned.Annotations[names.Position] = "before:migrate"
	sidecar := podOf(t, "sidecar", "tcp:backend:80", "initContainers: [{name: worker, restartPolicy: Always, image: "+env.WorkloadImage+", args: [serve]}]")
	waiters := []*corev1.Pod{positioned, sidecar, wrapped(t, x)}

	// fileKeyRef came in 1.34, which takes quotes as part of a value.
	switch version := utilversion.MustParseGeneric(serverVersion(t)); {
	case version.Minor() == 34:
		waiters = append(waiters, fromFile(t, "ADDRESS=backend:80"))
	case version.Minor() > 34:
		waiters = append(waiters, fromFile(t, "ADDRESS='backend:80'"))
	}

	x.Create(fixture.Service("backend"))
	for _, pod := range waiters {
		x.Create(pod)
	}
	assert.NotNil(t, fixture.Status(x.AwaitPod("positioned", fixture.Held("[CommandFailed]")), "fetch").State.Terminated)
	for _, pod := range waiters[1:] {
		assert.Nil(t, fixture.Status(x.AwaitPod(pod.Name, fixture.Held("[ConnectionRefused]")), "worker").State.Running)
	}

	x.Create(env.Pod("backend", nil, "serve"))
	for _, pod := range waiters {
		x.AwaitPod(pod.Name, fixture.SucceededFirstTime)
	}
}

func serverVersion(t *testing.T) string {
	version, err := env.Clientset.Discovery().ServerVersion()
	require.NoError(t, err)
	return version.GitVersion
}

func fromFile(t *testing.T, line string) *corev1.Pod {
	return podOf(t, "from-file", "tcp:$(ADDRESS)", `
initContainers: [{name: write, image: `+cluster.BusyboxImage+`, args: [-c, 'echo "$0" > /v/env', "`+line+`"], volumeMounts: [{name: v, mountPath: /v}]}]
containers: [{env: [{name: ADDRESS, valueFrom: {fileKeyRef: {volumeName: v, path: env, key: ADDRESS}}}]}]
volumes: [{name: v, emptyDir: {}}]`, "dial", "$(ADDRESS)")
}

// wrapped returns a pod that has passed our webhook and then one like Bank-Vaults'. When it is created, ours sees it again.
func wrapped(t *testing.T, x *fixture.Test) *corev1.Pod {
	pod := podOf(t, "wrapped", `tcp:$(ADDRESS) exec:"/workload dial $(ADDRESS)"`, `containers: [{env: [{name: ADDRESS, value: "vault:backend:80"}]}]`)
	pod.Namespace = x.Namespace.Name
	require.NoError(t, env.Client.Create(t.Context(), pod, client.DryRunAll))
	pod.UID, pod.Status = "", corev1.PodStatus{}
	const logInAndFillIn = `test -s /var/run/secrets/kubernetes.io/serviceaccount/token && ADDRESS=${ADDRESS#vault:} exec "$@"`
	pods.Wrap(pod, corev1.Container{Image: cluster.BusyboxImage, Args: []string{"-c", "cp /bin/busybox /vault/sh"}},
		[]string{"/vault/sh", "-c", logInAndFillIn, "sh"},
		func(image string) string {
			return map[bool]string{true: "/workload", false: "/gate"}[image == env.WorkloadImage]
		})
	return pod
}
