package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

// Its files name several namespaces, so it cannot be applied as the other examples are.
func TestExampleOfProfiles(t *testing.T) {
	x := withReadygate(t)
	folder := filepath.Join(tools.Root(), "examples", "profiles")
	apply := func(files ...string) {
		t.Helper()
		replacer := strings.NewReplacer(": alice\n", ": "+x.Namespace.Name+"\n",
			"registry.example.com/platform/notebook:1", env.WorkloadImage+"\n          args: [serve]")
		for _, file := range files {
			text, err := os.ReadFile(filepath.Join(folder, file))
			require.NoError(t, err)
			assert.Contains(t, x.Kubectl("ready", "lint", filepath.Join(folder, file), "--output=json"), `"findings": []`)
			command := env.Command(t.Context(), "kubectl", "apply", "--filename=-")
			command.Stdin = strings.NewReader(replacer.Replace(string(text)))
			output, err := command.CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
	}
	queue := func(verb string, flags ...string) {
		_, err := env.Run(t.Context(), "helm", append([]string{verb, "queue", filepath.Join(folder, "queue"), "--namespace=platform", "--set=args={serve}"}, flags...)...)
		require.NoError(t, err)
	}
	queue("install", "--create-namespace", "--set=image="+env.WorkloadImage+"-typo")
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		_, err := env.Run(ctx, "helm", "uninstall", "queue", "--namespace=platform")
		assert.NoError(t, err)
		_, err = env.Run(ctx, "kubectl", "delete", "--filename", filepath.Join(folder, "platform.yaml"), "--ignore-not-found", "--wait=false")
		assert.NoError(t, err)
	})
	apply("platform.yaml", "profile.yaml", "notebook.yaml")

	const notebook = "notebook-0"
	x.AwaitPod(notebook, fixture.Held("rbac:default-editor", "[PermissionDenied]", "helm:platform/queue", "1 of 5 objects not ready"))
	apply("profile-rbac.yaml")
	x.AwaitPod(notebook, fixture.Held("helm:platform/queue", "[ReplicasUnavailable]"))
	queue("upgrade", "--set=image="+env.WorkloadImage)
	assert.Zero(t, fixture.Status(x.AwaitPod(notebook, fixture.InPhase(corev1.PodRunning)), "notebook").RestartCount)
	seen := x.Kubectl("get", "pods,events", "--output=yaml") + x.AwaitLog(notebook, names.Container, "helm:platform/queue")
	assert.NotRegexp(t, "queue-manager|typo|kube-system/", seen)

	for _, tenant := range []string{"--as=alice@example.com", "--as=system:serviceaccount:" + x.Namespace.Name + ":default-editor"} {
		x.Kubectl("auth", "can-i", "create", "readypolicies.ready.io", tenant)
		for _, attempt := range [][]string{
			{"label", "namespace", x.Namespace.Name, names.Public.String()},
			{"label", "namespace", x.Namespace.Name, names.AppAccess.String()},
			{"create", "--filename", filepath.Join(folder, "platform.yaml"), "--dry-run=server"},
			{"delete", "clusterreadypolicy", "notebooks"},
		} {
			_, err := env.Run(t.Context(), "kubectl", append(attempt, tenant)...)
			assert.ErrorContains(t, err, "Forbidden", attempt)
			if attempt[0] == "create" {
				assert.ErrorContains(t, err, `cannot create resource "clusterreadypolicies"`)
			}
		}
	}
}
