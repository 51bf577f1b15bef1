package cli

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"ready.io/readygate/internal/cli/doctor"
	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/admission"
	"ready.io/readygate/test/apiserver"
	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/pki"
	"ready.io/readygate/test/webhooks"
)

// Not parallel: it registers a webhook, and looks at every namespace.
func TestDoctor(t *testing.T) {
	s := newShell(t)
	early := s.barePod("early", names.Requires, "configmap:a")
	s.createForThisTest(early)
	s.run("doctor").golden("doctor-not-installed")
	assert.Contains(t, s.run("doctor", "--wait", "--timeout=1s").exits(exitTimedOut).err, "timed out after 1s")
	require.NoError(t, server.Client.Delete(t.Context(), early))

	hooks := webhook.NewServer(webhook.Options{})
	admission.Register(hooks, admission.Options{Mutate: injection, Registerer: prometheus.NewRegistry()})
	injector := loopback.HTTPS(t, hooks.WebhookMux(), nil)
	configuration := webhooks.Hook{
		Name: "pods.ready.io", To: admissionv1.WebhookClientConfig{URL: new(injector.URL + "/mutate-pods")},
		Rule: webhooks.On("pods", admissionv1.Create), Namespace: s.namespace,
	}.Mutating("readygate")

	p := s.start("doctor", "--wait")
	p.await("waiting  pod webhook")
	s.createForThisTest(configuration)
	p.await("waiting  certificate")
	p.await("failed calling webhook")
	configuration.Webhooks[0].ClientConfig.CABundle = pki.PEM(injector.Certificate())
	require.NoError(t, server.Client.Update(t.Context(), configuration))
	p.finish().exits(exitOK)

	s.run("doctor").golden("doctor")
	s.run("doctor", "-ojson").golden("doctor-json")
	assert.Contains(t, s.run("doctor", "-n", "kube-system").exits(exitOK).out, "a dry-run pod in namespace "+s.namespace+" got its gate")
	s.as(apiserver.Rule("create,list", "pods")).run("doctor").golden("doctor-tenant")
	assert.Contains(t, s.as().run("doctor").exits(exitFailed).out, `cannot create resource "pods"`)

	excluded := newShell(t)
	assert.Contains(t, excluded.as(apiserver.Rule("create", "pods")).run("doctor").exits(exitFailed).out, "got no gate")
}

func TestDoctorWantsALiveLease(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	look := func() doctor.Check {
		live, err := cluster.New(server.Config, nil)
		require.NoError(t, err)
		return doctor.Doctor{Cluster: live}.CheckLeader(t.Context(), &admissionv1.ServiceReference{Namespace: s.namespace, Name: "readygate"})
	}
	problem := func(text string) {
		t.Helper()
		found := look()
		assert.Equal(t, doctor.Problem, found.Status)
		assert.Contains(t, found.Message, text)
	}
	problem("there is no Lease")

	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "readygate"}}
	s.create(lease)
	problem("no replica holds")

	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: new("replica-1"), LeaseDurationSeconds: new(int32(600)), RenewTime: new(metav1.NewMicroTime(time.Now().Add(-time.Hour))),
	}
	require.NoError(t, server.Client.Update(t.Context(), lease))
	problem("replica-1 has stopped renewing")

	lease.Spec.RenewTime = new(metav1.NowMicro())
	require.NoError(t, server.Client.Update(t.Context(), lease))
	assert.Equal(t, doctor.Check{Name: "controller", Status: doctor.OK, Message: "replica-1 is the leader"}, look())
}

func TestDoctorSaysWhichRouteDelayIsInUse(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	live, err := cluster.New(server.Config, nil)
	require.NoError(t, err)
	look := func(name string, args ...string) doctor.Check {
		labels := map[string]string{"app": name}
		s.create(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}, Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "injector", Image: "injector", Args: args}}}},
		}})
		return doctor.Doctor{Cluster: live}.CheckRouteDelay(t.Context(), &admissionv1.ServiceReference{Namespace: s.namespace, Name: name})
	}
	s.createForThisTest(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-proxy-config"},
		Data:       map[string]string{"config": "{kind: KubeProxyConfiguration, iptables: {minSyncPeriod: 500ms}}"},
	})
	const why = "kube-proxy may take 500ms to write a rule, according to ConfigMap kube-system/kube-proxy-config"
	assert.Equal(t, doctor.Check{Name: "route delay", Status: doctor.OK, Message: "2s, since " + why}, look("auto", "--route-delay=auto"))
	assert.Equal(t, doctor.Check{Name: "route delay", Status: doctor.OK, Message: "7s, as the chart's routeDelay says; " + why}, look("long", "--route-delay=7"))
	short := look("short", "--route-delay=100ms")
	assert.Equal(t, doctor.Warning, short.Status)
	assert.Contains(t, short.Hint, "routeDelay=auto")
}
