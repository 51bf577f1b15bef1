package mutate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

const shop = `
containers:
- name: helper
  image: helper
- name: app
  image: shop
  workingDir: /shop
  command: [serve]
  ports: [{containerPort: 80}]
  readinessProbe: {tcpSocket: {port: 80}}
  securityContext: {runAsUser: 7}
  resources: {limits: {memory: 64Mi, example.com/gpu: 1}}
  envFrom: [{prefix: CACHE_, secretRef: {name: cache}}, {prefix: MAIL_, secretRef: {name: mail}}]
  env:
  - {name: PASSWORD, value: stale}
  - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
  - {name: OTHER, valueFrom: {secretKeyRef: {name: other, key: token}}}
  - {name: URL, value: "postgres://app:$(PASSWORD)@db/$(LATER)"}
  - {name: LATER, value: unseen}
  - {name: CACHE_USER, valueFrom: {secretKeyRef: {name: db, key: user, optional: true}}}
  - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
  volumeMounts:
  - {name: data, mountPath: /etc}
  - {name: tls, mountPath: /etc/tls/, subPathExpr: $(LATER)}
  - {name: scratch, mountPath: /tmp}
volumes:
- {name: data, persistentVolumeClaim: {claimName: data}}
- {name: tls, secret: {secretName: tls}}
- {name: scratch, emptyDir: {}}
`

func shopPod(t *testing.T, requirements string) *corev1.Pod {
	pod := pods.New("shop", requirements)
	pod.Spec, pod.Annotations["kubectl.kubernetes.io/default-container"] = corev1.PodSpec{}, "app"
	require.NoError(t, yaml.UnmarshalStrict([]byte(shop), &pod.Spec))
	return pod
}

// borrowed names what the gate has of the app's.
func borrowed(gate corev1.Container) (all []string) {
	for _, source := range gate.EnvFrom {
		all = append(all, source.Prefix+"*")
	}
	for _, e := range gate.Env {
		if !strings.HasPrefix(e.Name, "READYGATE_") {
			all = append(all, e.Name)
		}
	}
	for _, m := range gate.VolumeMounts {
		if !strings.HasPrefix(m.Name, names.Container) && m.ReadOnly {
			all = append(all, m.MountPath)
		}
	}
	return all
}

func TestTheGateBorrowsOnlyWhatItNeeds(t *testing.T) {
	for requirements, want := range map[string][]string{
		"postgres://db http://web/$(OTHER) contains=$(OTHER)": nil,
		"postgres:$(URL)":                           {"PASSWORD", "URL"},
		"redis://cache password=$(CACHE_PASSWORD)":  {"CACHE_*"},
		"redis://cache user=$(CACHE_USER)":          {"CACHE_*", "CACHE_USER"},
		"tcp:$(DB_SERVICE_HOST):$(DB_SERVICE_PORT)": nil,
		"https://web ca=/etc/tls/ca.crt":            {"LATER", "/etc/tls/"},
		"postgres://db?sslrootcert=/etc/tls.crt":    {"/etc"},
		`exec:"check $(OTHER)"`:                     nil,
	} {
		pod, warnings := pods.Inject(t, shopPod(t, requirements), options)
		assert.Equal(t, want, borrowed(pod.Spec.InitContainers[0]), requirements)
		assert.Empty(t, warnings, requirements)
	}
	pod, _ := pods.Inject(t, shopPod(t, "http://web body=$(CPUS)"), options)
	assert.Equal(t, "app", pod.Spec.InitContainers[0].Env[0].ValueFrom.ResourceFieldRef.ContainerName)
}

func TestTheGateBorrowsWhatTheUsualClientWouldRead(t *testing.T) {
	fromSecret := &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}, Key: "k"}}
	for name, c := range map[string]struct {
		requires string
		variable corev1.EnvVar
		want     []string
	}{
		"a password":               {"postgres://app@db", corev1.EnvVar{Name: "PGPASSWORD", ValueFrom: fromSecret}, []string{"PGPASSWORD"}},
		"another client's":         {"redis://cache", corev1.EnvVar{Name: "PGPASSWORD", ValueFrom: fromSecret}, nil},
		"a path":                   {"postgres://db", corev1.EnvVar{Name: "PGSSLROOTCERT", Value: "/etc/ca.crt"}, []string{"PGSSLROOTCERT", "/etc"}},
		"a path in a URL":          {"postgres:$(U)", corev1.EnvVar{Name: "U", Value: "postgres://db?sslrootcert=/etc/ca.crt"}, []string{"U", "/etc"}},
		"a path that is not known": {"postgres://db", corev1.EnvVar{Name: "PGSSLROOTCERT", ValueFrom: fromSecret}, []string{"PGSSLROOTCERT", "/certs"}},
		"a URL that is not known":  {"postgres:$(U)", corev1.EnvVar{Name: "U", ValueFrom: fromSecret}, []string{"U", "/certs"}},
	} {
		pod := shopPod(t, c.requires)
		app := &pod.Spec.Containers[1]
		app.Env, app.VolumeMounts = append(app.Env, c.variable), append(app.VolumeMounts, corev1.VolumeMount{Name: "tls", MountPath: "/certs"})
		injected, warnings := pods.Inject(t, pod, options)
		assert.Equal(t, c.want, borrowed(injected.Spec.InitContainers[0]), name)
		assert.Empty(t, warnings, name)

		if closed := (mutate.Options{Image: "gate", ProtocolsImage: "gate-protocols"}); !strings.Contains(c.requires, "$") {
			injected, _ = pods.Inject(t, pod, closed)
			assert.Empty(t, borrowed(injected.Spec.InitContainers[0]), name)
			assert.Len(t, injected.Spec.Volumes, len(pod.Spec.Volumes)+1, name)
		}
	}
}

func TestTheGateMountsOnlyTheKeysThatItFollows(t *testing.T) {
	pod, _ := pods.Inject(t, shopPod(t, "postgres:$(URL)"), options)
	added := pod.Spec.Volumes[len(shopPod(t, "").Spec.Volumes)+1:]
	require.Len(t, added, 1)
	assert.Equal(t, &corev1.SecretVolumeSource{SecretName: "db", Optional: new(true), Items: []corev1.KeyToPath{{Key: "password", Path: "password"}}}, added[0].Secret)

	pod.Annotations[names.Requires] = "crd:a"
	copied, _ := pods.Inject(t, pod, options)
	assert.NotContains(t, copied.Spec.Volumes, added[0])
}

func TestVariablesThatMultiplyCostLittle(t *testing.T) {
	pod := pods.New("shop", "postgres:$(V)")
	app := &pod.Spec.Containers[0]
	app.Env = []corev1.EnvVar{{Name: "V", Value: "db"}}
	for range 64 {
		app.Env = append(app.Env, corev1.EnvVar{Name: "V", Value: strings.Repeat("$(V)", 100)})
	}
	pod, _ = pods.Inject(t, pod, options)
	assert.Equal(t, app.Env, pod.Spec.InitContainers[0].Env)
}

func TestWithoutAppAccessNothingIsLent(t *testing.T) {
	closed := options
	closed.AllowAppAccess, closed.AllowAppAccessCommand = false, "helm upgrade"
	for _, requirements := range []string{
		`exec:"true"`, "tcp:$(PASSWORD):1", "dns:$(PASSWORD).example.com", "http:$(URL)", "http://$(PASSWORD).example.com", "http://u:$(PASSWORD)@web",
		"http://web user=$(PASSWORD)", "http://web password=$(PASSWORD)", "http://web body=$(PASSWORD)", `http://web header="A: $(PASSWORD)"`,
		"http://web matches=a$(PASSWORD)", "https://web ca=/etc/a", "https://web cert=/etc/a", "postgres:$(URL)", "postgres://db/$(PASSWORD)",
		"postgres://db?options=$(PASSWORD)", `mysql://db query="select $(PASSWORD)"`, "postgres://db?%73slkey=/etc/a", "amqps://mq?certfile=/etc/a",
		"mongodb://db/?tlsCertificateKeyFile=/etc/a", "postgres://db?passfile=/etc/a", "redis://db password-file=/etc/a", "kafka://k topic=$(PASSWORD)", `grpc://api:1 header="A: $(PASSWORD)"`,
	} {
		_, _, err := mutate.Patch(pods.Encode(t, shopPod(t, requirements)), closed)
		assert.ErrorContains(t, err, "an administrator can allow it with: helm upgrade", requirements)
	}
	pod, _ := pods.Inject(t, shopPod(t, "postgres://u:p@db?sslmode=require container=app, http://web/$(PASSWORD) body=$$(PASSWORD)"), closed)
	require.Len(t, pod.Spec.InitContainers, 1)
	assert.Empty(t, borrowed(pod.Spec.InitContainers[0]))
}

func TestWhatCannotBeLentIsSaidAtOnce(t *testing.T) {
	for requirements, warning := range map[string]string{
		"redis://cache password=$(PASWORD)": "the container app has no variable PASWORD",
		"https://web ca=/certs/ca.crt":      "is on no volume of the container app",
		"https://web ca=ca.crt":             "not an absolute path",
		"https://web ca=/tmp/ca.crt":        "an emptyDir that no init container fills",
	} {
		_, warnings := pods.Inject(t, shopPod(t, requirements), options)
		pods.AssertWarning(t, warning, warnings)
	}
	for requirements, refusal := range map[string]string{
		`exec:"a" container=web`:              "it has helper, app",
		`exec:"a", exec:"b" container=helper`: "can use only one",
	} {
		_, _, err := mutate.Patch(pods.Encode(t, shopPod(t, requirements)), options)
		assert.ErrorContains(t, err, refusal)
	}
}

func TestAPodThatWaitsForItsPasswordIsHeldBeforeScheduling(t *testing.T) {
	pod, _ := pods.Inject(t, shopPod(t, "secret:db, postgres:$(URL)"), options)
	assert.NotEmpty(t, pod.Spec.SchedulingGates, "the gate could not start without the Secret")
}

func TestTooLittleMemoryForTheDriversIsWarnedOf(t *testing.T) {
	for requirements, warning := range map[string]string{"redis://cache": "memory limit of 16Mi", "tcp:cache:6379": ""} {
		pod := pods.New("shop", requirements)
		require.NoError(t, yaml.Unmarshal([]byte("limits: {memory: 16Mi}"), &pod.Spec.Containers[0].Resources))
		_, warnings := pods.Inject(t, pod, options)
		pods.AssertWarning(t, warning, warnings)
	}
}

func TestCommandsRunLastAndAsTheApp(t *testing.T) {
	pod := shopPod(t, `exec:"check $(URL)", crd:a`)
	pod.Spec.InitContainers = []corev1.Container{{Name: "configure"}}
	pod, _ = pods.Inject(t, pod, options)
	require.Equal(t, []string{"readygate", "configure", "readygate-exec"}, pods.Names(pod.Spec.InitContainers))

	got, want := pod.Spec.InitContainers[2], pod.Spec.Containers[1]
	want.Name, want.Ports, want.ReadinessProbe = "readygate-exec", nil, nil
	want.Command, want.Args = []string{"/readygate-exec/gate"}, []string{"--keep-waiting", "--restarted-timeout=2m0s", "--take-over", `--check=exec:"check $$(URL)"`}
	want.TerminationMessagePolicy, want.TerminationMessagePath = corev1.TerminationMessageReadFile, corev1.TerminationMessagePathDefault
	want.VolumeMounts = append([]corev1.VolumeMount{
		{Name: "readygate-exec", MountPath: "/readygate-exec", ReadOnly: true}, {Name: "readygate", MountPath: "/readygate-verdict", ReadOnly: true},
	}, want.VolumeMounts...)
	got.Env, got.VolumeMounts = got.Env[:len(want.Env)], got.VolumeMounts[:len(want.VolumeMounts)] // the rest lets it follow the Secrets
	assert.Equal(t, want, got)

	delete(pod.Annotations, names.Requires)
	copied, _ := pods.Inject(t, pod, options)
	assert.Equal(t, []string{"configure"}, pods.Names(copied.Spec.InitContainers))
	assert.Equal(t, shopPod(t, "").Spec.Volumes, copied.Spec.Volumes)
}
