package e2e

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

// This test is not parallel: it needs a cluster that does not have readygate.
func TestExampleOfAChartWithNothingInstalled(t *testing.T) {
	require.NoError(t, env.Uninstall(t.Context()))
	installed, err := env.Installed(t.Context())
	require.NoError(t, err)
	require.False(t, installed, "this test needs a cluster that does not have readygate yet")
	require.NoError(t, loadPostgres())
	x := env.Test(t)
	x.Kubectl("label", "namespace", x.Namespace.Name, "pod-security.kubernetes.io/enforce=restricted")
	sql := startPostgres(t, x)

	// The migration runs until the test lets it end. Like a real app, the other command tries once.
	values, err := json.Marshal(map[string]any{
		"image":     images.PostgresTag,
		"command":   []string{"sh", "-ec", "psql -c 'table orders'; echo serving; trap exit TERM; sleep inf & wait"},
		"migration": map[string]any{"command": []string{"sh", "-ec", "until psql -c 'table go'; do sleep 0.2; done; psql -c 'create table orders ()'"}},
		"database":  map[string]string{"user": "postgres"},
		"wait":      map[string]string{"gateImage": env.Image("gate-protocols"), "kubectlReadyImage": env.Image("kubectl-ready")},
	})
	require.NoError(t, err)
	valuesFile := filepath.Join(t.TempDir(), "values.json")
	require.NoError(t, os.WriteFile(valuesFile, values, 0o644))
	_, err = env.Run(t.Context(), "helm", "install", "shop", filepath.Join(tools.Root(), "examples", "chart"), "--namespace", x.Namespace.Name, "--values", valuesFile)
	require.NoError(t, err)
	shop, migration := x.AwaitPodOf("shop"), x.AwaitPodOf("shop-migrate")

	for _, pod := range []string{shop, migration} {
		x.AwaitLog(pod, "wait-for-database", "[DatabaseNotFound]")
		x.AwaitPod(pod, heldBy("wait-for-database"))
	}
	sql("postgres", "create database shop")
	x.AwaitLog(migration, "migrate", `relation "go" does not exist`)
	x.AwaitLog(shop, "wait-for-migration", "waiting  job:shop-migrate-", "[JobIncomplete]")
	x.AwaitPod(shop, heldBy("wait-for-migration"))
	sql("shop", "create table go ()")

	x.AwaitLog(shop, "shop", "serving")
	started := x.AwaitPod(shop, fixture.InPhase(corev1.PodRunning))
	for _, container := range []string{"wait-for-database", "wait-for-migration", "shop"} {
		assert.Zero(t, fixture.Status(started, container).RestartCount, container)
	}
}

func TestAPlainGateGetsACorrectedSecretWhenItRestarts(t *testing.T) {
	t.Parallel()
	require.NoError(t, loadPostgres())
	x := env.Test(t)
	startPostgres(t, x)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, StringData: map[string]string{
		"PASSWORD": "wrong " + password, "DATABASE_URL": "postgres://postgres:wrong-" + passwordMarker + "@db",
	}}
	x.Create(secret)
	spellings := map[string]string{
		"own-url": "postgres:$$(DATABASE_URL)", "expanded-url": "postgres:$(DATABASE_URL)", "expanded-password": "postgres://postgres:$(PASSWORD)@db",
	}
	for name, requirement := range spellings {
		pod := env.Pod(name, nil)
		pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
		pod.Spec.InitContainers = []corev1.Container{{
			Name: "wait", Image: env.Image("gate-protocols"), Args: []string{"wait", requirement, "--timeout=4s"},
			EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "shop"}}}},
		}}
		x.Create(pod)
	}

	for name := range spellings {
		x.AwaitPod(name, func(pod *corev1.Pod) error {
			if fixture.AppStarted(pod) {
				return fixture.Final(errors.New("the app started with a wrong password"))
			}
			// On a busy machine, a short run can end before the server has answered.
			if last := fixture.Status(pod, "wait").LastTerminationState.Terminated; last == nil || !strings.Contains(last.Message, "[LoginRefused]") {
				return errors.New("the gate has not timed out on a refused login yet")
			}
			return nil
		})
		assert.NotContains(t, x.Kubectl("describe", "pod", name), passwordMarker)
	}
	require.NoError(t, x.Namespace.Change(t.Context(), secret, func() {
		secret.Data = map[string][]byte{"PASSWORD": []byte(password), "DATABASE_URL": []byte("postgres://" + url.UserPassword("postgres", password).String() + "@db")}
	}))

	for name := range spellings {
		x.AwaitPod(name, fixture.InPhase(corev1.PodSucceeded))
		assert.NotContains(t, x.AwaitLog(name, "wait", "Ready"), passwordMarker)
	}
}

// startPostgres runs a server behind the Service db. The Secret db has the password of its user postgres.
func startPostgres(t *testing.T, x *fixture.Test) (sql func(database, statement string)) {
	db := confined(confined(env.Pod("db", nil), "POSTGRES_PASSWORD"), "PGPASSWORD")
	db.Spec.Containers[0].Image = images.PostgresTag
	service := fixture.Service("db")
	service.Spec.Ports = []corev1.ServicePort{{Port: 5432, TargetPort: intstr.FromInt32(5432)}}
	x.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"password": password}}, service, db)
	x.AwaitLog("db", fixture.App, "ready to accept connections")
	x.Kubectl("ready", "wait", "service:db")
	return func(database, statement string) {
		_, err := env.Run(t.Context(), "kubectl", "exec", "--namespace", x.Namespace.Name, "db", "--", "psql", "postgres://postgres@localhost/"+database, "-c", statement)
		require.NoError(t, err)
	}
}

// heldBy wants that init container running, and fails at once if the app has started.
func heldBy(container string) fixture.PodCheck {
	return func(pod *corev1.Pod) error {
		if fixture.AppStarted(pod) {
			return fixture.Final(errors.New("the app started while it should be held"))
		}
		if fixture.Status(pod, container).State.Running == nil {
			return errors.New(container + " is not running")
		}
		return nil
	}
}
