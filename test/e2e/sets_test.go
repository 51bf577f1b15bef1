package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/test/fixture"
)

func newBundle(t *testing.T) *fixture.Bundle {
	b, err := env.NewBundle()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Delete(context.WithoutCancel(t.Context()))) })
	return b
}

func TestExampleOfAnInstall(t *testing.T) {
	t.Parallel()
	b := newBundle(t)
	wait := func(flags ...string) (string, error) {
		return env.Run(t.Context(), "kubectl", slices.Concat([]string{"ready", "wait"}, b.Flags(), flags)...)
	}
	// Without its rights the operator is Ready, and never gets further.
	require.NoError(t, b.Apply(t.Context(), slices.DeleteFunc(fixture.OperatorFiles(), func(file string) bool { return file == fixture.RBACFile })...))
	_, err := env.Run(t.Context(), "kubectl", "wait", "--for=condition=Available", "deployment/operator", "--namespace", b.Name, "--timeout=2m")
	require.NoError(t, err)
	out, err := wait("--timeout=0")
	require.Error(t, err)
	for _, reason := range []string{"[NoBinding]", "[CABundleMissing]", "[ConversionWebhookNotReady]", "[ConditionMissing]"} {
		assert.Contains(t, out, reason)
	}
	require.Error(t, b.CreateWidget(t.Context()))

	require.NoError(t, b.Apply(t.Context(), fixture.RBACFile))
	_, err = wait()
	require.NoError(t, err)
	require.NoError(t, b.CreateWidget(t.Context()))
}

func TestTheFirstCreateAfterAHelmInstallSucceeds(t *testing.T) {
	t.Parallel()
	b := newBundle(t)
	require.NoError(t, b.Install(t.Context()))
	_, err := env.Run(t.Context(), "kubectl", "ready", "wait", "helm:default/"+b.Name)
	require.NoError(t, err)
	require.NoError(t, b.CreateWidget(t.Context()))
	_, err = env.Run(t.Context(), "kubectl", "delete", "secret", "--namespace=default", "--selector=name="+b.Name)
	require.NoError(t, err)
}

// Ours has an aggregated role that is empty, admission policies, a FlowSchema and hooks.
func TestOurOwnReleaseIsReady(t *testing.T) {
	withReadygate(t).Kubectl("ready", "wait", "helm:"+fixture.ReleaseNamespace+"/"+fixture.Release, "--timeout=1m")
}

func TestAPodWaitsForItsNamespaceAndIsToldTheCause(t *testing.T) {
	x := withReadygate(t)
	db := fixture.Deployment(env.Pod("db", nil, "serve"))
	container := &db.Spec.Template.Spec.Containers[0]
	container.Image, container.ImagePullPolicy = "example.invalid/db:1", corev1.PullNever
	x.Create(db, env.Pod("test", fixture.Requires("namespace:"+x.Namespace.Name, "init")))
	x.AwaitPod("test", fixture.Held("1 of 1 object not ready", "cannot pull image example.invalid/db:1"))

	x.Kubectl("set", "image", "deployment/db", "app="+env.WorkloadImage)
	x.AwaitPod("test", fixture.SucceededFirstTime)
	x.AwaitEvent("Normal Ready test", "It waited")
	assert.Regexp(t, `ok +namespace:\S+: after \d+s`, x.Kubectl("ready", "status", "test"))
	assert.Contains(t, x.Kubectl("ready", "status", "test", "--recheck"), "Checked just now")

	x.Kubectl("delete", "deployment/db")
	out, err := env.Run(t.Context(), "kubectl", "ready", "status", "test", "--recheck", "--namespace", x.Namespace.Name)
	require.Error(t, err)
	assert.Contains(t, out, "[NoWorkloads]")
}
