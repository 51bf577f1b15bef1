package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

func TestExampleOfAnOperator(t *testing.T) {
	x := withReadygate(t)
	apply := example(t, x, "operator", map[string][]string{
		"registry.example.com/backup/operator:1": {"poll", "/apis/storage.example.com/v1/namespaces/" + x.Namespace.Name + "/backups", "1h"},
	})

	apply("operator.yaml")
	operator := x.AwaitPodOf("backup-operator")
	x.AwaitPod(operator, fixture.Held("crd:backups.storage.example.com/v1", "[NotFound]"))
	apply("crd.yaml")
	x.AwaitPod(operator, fixture.Held("rbac:backup-operator", "[PermissionDenied]"))
	apply("rbac.yaml")

	x.AwaitLog(operator, "operator", "working")
	assert.Zero(t, fixture.Status(x.AwaitPod(operator, fixture.InPhase(corev1.PodRunning)), "operator").RestartCount)
}

func TestExampleOfAMigration(t *testing.T) {
	x := withReadygate(t)
	require.NoError(t, loadPostgres())
	apply := example(t, x, "migration", map[string][]string{"registry.example.com/shop/web:42": {"serve"}})

	x.Kubectl("create", "secret", "generic", "db", "--from-literal=password="+password)
	apply("app.yaml", "database.yaml")
	shop := x.AwaitPodOf("shop")
	x.AwaitLog(shop, names.Container, "does not exist (error 42P01) [QueryFailed]")
	x.AwaitPod(shop, fixture.Held("InPodChecks"))
	apply("migration.yaml")

	x.AwaitPod(x.AwaitPodOf("migrate"), fixture.SucceededFirstTime)
	x.AwaitLog(shop, "shop", "started")
}

func TestExampleOfATestBehindAWebhook(t *testing.T) {
	x := withReadygate(t)
	apply := example(t, x, "webhook-test", map[string][]string{
		"registry.example.com/labeller/webhook:1": {"webhook", "labeller"},
		"registry.example.com/labeller/smoke:1":   {"create", "/api/v1/namespaces/" + x.Namespace.Name + "/configmaps", fixture.Intercepted},
	})
	certificate, key, err := cert.GenerateSelfSignedCertKey("labeller."+x.Namespace.Name+".svc", nil, nil)
	require.NoError(t, err)

	apply("webhook.yaml", "test.yaml")
	smoke := x.AwaitPodOf("smoke")
	x.AwaitPod(smoke, fixture.Held("webhook:labeller.example.com", "[CABundleMissing]"))
	x.Kubectl("patch", "mutatingwebhookconfiguration", "labeller", "--patch",
		fmt.Sprintf(`{"webhooks":[{"name":"labeller.example.com","clientConfig":{"caBundle":%q}}]}`, base64.StdEncoding.EncodeToString(certificate)))
	x.AwaitPod(smoke, fixture.Held("[ConnectionRefused]"))
	x.Create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "labeller"},
		Data:       map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
	})

	x.AwaitPod(smoke, fixture.SucceededFirstTime)
	assert.Contains(t, x.Kubectl("get", "configmaps", "--selector=admitted=true", "--output=name"), "configmap/")
}

// example lints a folder of examples/, and returns a function that applies its files in the test's namespace.
// Each made-up image becomes the fixture's workload, with the arguments given for it.
func example(t *testing.T, x *fixture.Test, folder string, standIns map[string][]string) (apply func(files ...string)) {
	t.Helper()
	source, copies := filepath.Join(tools.Root(), "examples", folder), t.TempDir()
	var lint struct {
		Findings  []json.RawMessage
		Templates int
	}
	report := x.Kubectl("ready", "lint", source, "--output=json")
	require.NoError(t, json.Unmarshal([]byte(report), &lint))
	require.Empty(t, lint.Findings, report)
	require.NotZero(t, lint.Templates, report)

	replacements := []string{": ci\n", ": " + x.Namespace.Name + "\n"}
	for image, args := range standIns {
		list, err := json.Marshal(args)
		require.NoError(t, err)
		replacements = append(replacements, "image: "+image, fmt.Sprintf("image: %s\n          args: %s", env.WorkloadImage, list))
	}
	files, err := filepath.Glob(filepath.Join(source, "*.yaml"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		replaced := strings.NewReplacer(replacements...).Replace(string(text))
		require.NoError(t, os.WriteFile(filepath.Join(copies, filepath.Base(file)), []byte(replaced), 0o644))
	}

	t.Cleanup(func() {
		if t.Failed() {
			t.Log(env.Run(context.WithoutCancel(t.Context()), "kubectl", "ready", "status", "--namespace", x.Namespace.Name))
		}
		_, err := env.Run(context.WithoutCancel(t.Context()), "kubectl", "delete", "--namespace", x.Namespace.Name,
			"--filename", copies, "--ignore-not-found", "--wait=false")
		assert.NoError(t, err)
	})
	return func(files ...string) {
		t.Helper()
		for _, file := range files {
			x.Kubectl("apply", "--filename", filepath.Join(copies, file))
		}
	}
}
