package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/test/fixture"
)

const (
	passwordMarker = "hunter2"
	password       = passwordMarker + `@:/$" größe$(HOME)`
)

// loadPostgres leaves a cluster that is not the built-in one to pull the public image.
var loadPostgres = sync.OnceValue(func() error {
	if env.Cluster == nil {
		return nil
	}
	image, err := images.Postgres(context.Background())
	if err != nil {
		return err
	}
	return env.Cluster.LoadImages(context.Background(), image)
})

var share = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}

// confine enforces Pod Security restricted, with a quota that just so many confined pods fill. It also creates the password's Secret.
func confine(t *testing.T, x *fixture.Test, pods int64) (assertFull func()) {
	x.Kubectl("label", "namespace", x.Namespace.Name, "pod-security.kubernetes.io/enforce=restricted")
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{}}}
	for name, each := range share {
		each.Mul(pods)
		quota.Spec.Hard["requests."+name], quota.Spec.Hard["limits."+name] = each, each
	}
	x.Create(quota, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"password": password}})
	x.Kubectl("ready", "wait", "object:resourcequotas/all", "cel=has(status.used)")
	return func() {
		assert.ErrorContains(t, x.Namespace.Create(t.Context(), confined(env.Pod("one-more", nil), "UNUSED")), "exceeded quota")
	}
}

// confined gives the pod a share of the quota, and the password in a variable.
func confined(pod *corev1.Pod, variable string) *corev1.Pod {
	app := &pod.Spec.Containers[0]
	app.Resources.Limits = share
	app.SecurityContext = &corev1.SecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(999)), AllowPrivilegeEscalation: new(false),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	app.Env = append(app.Env, corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{
		SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: "password"},
	}})
	return pod
}

// assertNowhere looks in all that readygate writes, but for the logs of its containers.
func assertNowhere(t *testing.T, x *fixture.Test, text string) {
	assert.NotContains(t, x.Kubectl("get", "pods,events", "--output=yaml")+x.Kubectl("ready", "status", "--output=json")+env.InjectorLogs(t.Context()), text)
}

func TestAnAppStartsOnceItsLoginAndSchemaWork(t *testing.T) {
	x := withReadygate(t)
	require.NoError(t, loadPostgres())
	assertFull := confine(t, x, 2)
	// Like the app, psql tries once.
	app := confined(env.Pod("app", fixture.Requires(`postgres://app:$(PGPASSWORD)@db/shop query="select count(*) from orders"`, "init")), "PGPASSWORD")
	app.Spec.Containers[0].Image, app.Spec.Containers[0].Command = images.PostgresTag, []string{"psql", "postgres://app@db/shop", "-c", "table orders"}
	db := confined(confined(env.Pod("db", nil), "POSTGRES_PASSWORD"), "PGPASSWORD")
	db.Spec.Containers[0].Image = images.PostgresTag
	service := fixture.Service("db")
	service.Spec.Ports = []corev1.ServicePort{{Port: 5432, TargetPort: intstr.FromInt32(5432)}}
	x.Create(service, db, app)
	assertFull()
	run := func(database, statement string) {
		out, err := env.Run(t.Context(), "kubectl", "exec", "--namespace", x.Namespace.Name, "db", "--", "psql", "postgres://postgres@localhost/"+database, "-c", statement)
		require.NoError(t, err, out)
	}

	x.AwaitPod("app", fixture.Held("InPodChecks", "db:5432 refuses the login [LoginRefused]"))
	run("postgres", "create user app password '"+password+"'")
	x.AwaitLog("app", names.Container, "[DatabaseNotFound]")
	run("postgres", "create database shop")
	x.AwaitLog("app", names.Container, "[QueryFailed]")
	run("shop", "create table orders (id int); grant select on orders to app")
	x.AwaitLog("app", names.Container, "[QueryFalse]")
	x.AwaitPod("app", fixture.Held("InPodChecks"))
	assertNowhere(t, x, passwordMarker)
	run("shop", "insert into orders values (1)")

	x.AwaitPod("app", fixture.SucceededFirstTime)
	assert.NotContains(t, x.AwaitLog("app", names.Container, "Ready"), passwordMarker)
}

func TestACommandRunsInAnImageWithNoShell(t *testing.T) {
	inBothModes(t, func(t *testing.T, x *fixture.Test, mode string) {
		assertFull := confine(t, x, 2)
		app := confined(env.Pod("app", fixture.Requires(`configmap:settings, dns:backend, exec:"/workload dial $(BACKEND)"`, mode)), "PASSWORD")
		app.Spec.Containers[0].Env = append(app.Spec.Containers[0].Env, corev1.EnvVar{Name: "BACKEND", Value: "backend:80"})
		prepare := app.Spec.Containers[0]
		prepare.Name = "prepare"
		app.Spec.InitContainers = []corev1.Container{prepare}
		x.Create(app, fixture.Service("backend"), confined(env.Pod("backend", fixture.Requires("configmap:backend", "init"), "serve"), "UNUSED"))
		assertFull()
		x.AwaitPod("app", fixture.Held("configmap:settings", "[NotFound]"))
		x.Create(fixture.ConfigMap("settings"))

		x.AwaitLog("app", names.ExecContainer, "error: dial tcp", "exits with code 1 [CommandFailed]")
		held := x.AwaitPod("app", fixture.Held("InPodChecks", "exits with code 1 [CommandFailed]"))
		assert.NotNil(t, fixture.Status(held, "prepare").State.Terminated)
		assert.NotContains(t, fixture.Condition(held).Message, "dns:backend")
		assert.Contains(t, x.Kubectl("ready", "status", "app"), "-c "+names.ExecContainer)
		assertNowhere(t, x, "dial tcp")

		x.Create(fixture.ConfigMap("backend"))
		x.AwaitPod("app", fixture.SucceededFirstTime)
		x.AwaitPod("app", hasReason("Ready"))
	})
}

func TestAWaitForACommandEnds(t *testing.T) {
	x := withReadygate(t)
	confine(t, x, 3)
	// The workload quotes an address that is not valid.
	failing := func(name string, settings map[string]string) *corev1.Pod {
		settings[names.Requires] = `exec:"/workload dial $(PASSWORD)"`
		return confined(env.Pod(name, settings), "PASSWORD")
	}
	x.Create(failing("released", map[string]string{}), failing("fails", map[string]string{names.Timeout: "4s"}),
		failing("starts", map[string]string{names.Timeout: "4s", names.OnTimeout: "start"}))

	assert.NotContains(t, x.AwaitLog("released", names.ExecContainer, "Output of", "[CommandFailed]"), passwordMarker)
	x.Kubectl("ready", "release", "released")
	x.AwaitPod("released", fixture.SucceededFirstTime)

	x.AwaitPod("fails", fixture.InPhase(corev1.PodFailed))
	failed := x.AwaitPod("fails", hasReason("TimedOut"))
	assert.EqualValues(t, 124, fixture.Status(failed, names.ExecContainer).State.Terminated.ExitCode)
	x.AwaitPod("starts", fixture.SucceededFirstTime)
	assert.Contains(t, fixture.Condition(x.AwaitPod("starts", hasReason("TimedOut"))).Message, "[CommandFailed]")
	assertNowhere(t, x, passwordMarker)
}

func TestTheGateReadsTheAppsFilesAndEnvFrom(t *testing.T) {
	x := withReadygate(t)
	app := env.Pod("app", fixture.Requires("https://$(API_HOST)/livez ca=/etc/api/ca.crt", "init"))
	app.Spec.Volumes = []corev1.Volume{{Name: "api", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "api"}},
	}}}
	app.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "api", MountPath: "/etc/api"}}
	app.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{Prefix: "API_", ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "api"}}}}
	api := fixture.ConfigMap("api")
	api.Data = map[string]string{"HOST": "kubernetes.default.svc"}
	x.Create(api, app)
	x.AwaitPod("app", fixture.Held("[FileUnreadable]"))

	var roots corev1.ConfigMap
	require.NoError(t, x.Namespace.Get(t.Context(), "kube-root-ca.crt", &roots))
	require.NoError(t, x.Namespace.Change(t.Context(), api, func() { api.Data["ca.crt"] = roots.Data["ca.crt"] }))
	// A change to the pod spares the wait for the kubelet's next look at its volumes.
	x.Await("the new file to reach the pod", func(ctx context.Context) error {
		require.NoError(t, x.Namespace.Change(ctx, app, func() { app.Annotations["touched"] = time.Now().String() }))
		return fixture.SucceededFirstTime(app)
	})
}
