package gates_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
)

// kubelet serves logs on loopback for the node $NS, and counts the requests.
func (w *world) kubelet(log func(previous bool) string) *atomic.Int32 {
	w.Helper()
	var requests atomic.Int32
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprint(out, log(r.URL.Query().Get("previous") == "true"))
	}))
	w.Cleanup(kubelet.Close)
	w.status(w.create("v1 Node $NS", ""), "addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}",
		kubelet.Listener.Addr().(*net.TCPAddr).Port)
	return &requests
}

func exited(id string) string {
	return "containerStatuses: [{name: app, image: app, imageID: '', ready: false, restartCount: 0, state: {terminated: {exitCode: 3, containerID: " + id + "}}}]"
}

func TestOnlyAPersonIsShownTheLogOfTheRunThatCrashed(t *testing.T) {
	w := newWorld(t)
	requests := w.kubelet(func(previous bool) string {
		if previous {
			return "starting\nno matches for kind AuthorizationPolicy\n\n"
		}
		return "starting\n"
	})
	pod := w.ownedPod("x-1", w.ns, "ReplicaSet", "any")
	w.status(pod, "%s, containerStatuses: %s", isReady, restarted("app", time.Minute, exit1))
	assert.NotContains(t, w.held("pod:x-1", "RecentlyCrashed").Message, "log")
	assert.Zero(t, requests.Load())
	for range 2 {
		w.fromCommandLine().held("pod:x-1", "RecentlyCrashed", "exit code 1 (log: no matches for kind AuthorizationPolicy)")
	}
	assert.EqualValues(t, 1, requests.Load())
}

func TestWhatIsShownOfALog(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ log, shown string }{
		"empty":    {"", ""},
		"removed":  {"unable to retrieve container logs for containerd://1", ""},
		"too long": {strings.Repeat("x", 1<<20) + "\nlast\n", ""},
		"clipped":  {strings.Repeat("x", 500), " (log: " + strings.Repeat("x", 237) + "...)"},
		"terminal": {"\x1b[31mERROR\x1b[0m\tno\x1b]0;title\a\r\n", ` (log: ERROR no\x1b]0;title\a)`},
		"panic":    {"up\npanic: no config\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x1d\n", " (log: panic: no config)"},
		"secrets": {`postgres://app:hunter2@db DB_PASSWORD=hunter2 {"token":"hunter 2"} Authorization: Bearer hunter2 failed`,
			` (log: postgres://app:xxxxx@db DB_PASSWORD=xxxxx {"token":xxxxx} Authorization: xxxxx failed)`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.kubelet(func(bool) string { return c.log })
			w.status(w.ownedPod("x-1", w.ns, "ReplicaSet", "any"), "%s", exited("run"))
			_, shown, _ := strings.Cut(w.fromCommandLine().held("pod:x-1", "PodNotReady", "exit code 3").Message, "exit code 3")
			assert.Equal(t, c.shown, shown)
		})
	}
}

func TestEveryCheckFindsTheSameCauseInAPod(t *testing.T) {
	w := newWorld(t)
	w.kubelet(func(bool) string { return "no such table\n" })
	daemons := w.workload("DaemonSet", "x", "")
	w.status(daemons, "observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1")
	w.status(w.workload("Deployment", "x", ""), oneReplicaUp) // its status lags behind the pod's
	w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 443}]}")
	job := w.job("migrate", "labels: {step: migrate}", "")
	w.status(job, jobFailed)
	pod := w.ownedPod("x-1", w.ns, "DaemonSet", daemons.GetUID())
	w.patch(pod, "metadata: {labels: {batch.kubernetes.io/controller-uid: '%s'}}", job.GetUID())
	w.status(pod, "%s", exited("run"))
	w.readyPodOf(w.job("stranger", "", ""), "stranger", "elsewhere")
	w.status(w.ownedPod("x-2", "elsewhere", "ReplicaSet", "any"), "phase: Running")

	script := w.fromCommandLine()
	script.waiter.Node = w.ns
	for requirement, reason := range map[string]string{
		"deployment:x": "ReplicasUnavailable", "daemonset:x": "ReplicasUnavailable", "daemonset:x node=same": "PodNotReady", "service:svc": "NoEndpoints",
		"pod:x-1": "PodNotReady", "pod:app=x min=all": "TooFewPodsReady", "job:migrate": "JobFailed", "job:step=migrate": "JobFailed",
	} {
		const told = "container app of pod x-1 ended with exit code 3 (log: no such table)"
		script.held(requirement, reason, "; "+told)
		assert.Equal(t, gates.Pods.Ref(w.ns, "x-1"), script.facts(requirement).Cause.Object, requirement)
	}
}

func TestAServiceSaysThatItsSelectorMatchesNoPod(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 80}]}")
	w.held("service:svc", "NoEndpoints", "no pod has the labels app=x")
	assert.Equal(t, gates.Services.Ref(w.ns, "svc"), w.facts("service:svc").Cause.Object)
	w.pod("x-1", "app: x")
	assert.NotContains(t, w.held("service:svc", "NoEndpoints").Message, "no pod has")
}

func TestAPendingPodNamesTheClaimAtFault(t *testing.T) {
	w := newWorld(t)
	const unschedulable = "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: %s'}]"
	pod := w.create("v1 Pod db", "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], %s}", containers)
	w.held("pod:db", "PodNotReady", "claim data does not exist")

	claim := w.create("v1 PersistentVolumeClaim data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	w.status(pod, unschedulable, "1 Insufficient cpu")
	w.held("pod:db", "PodNotReady", "no node fits")

	w.status(pod, unschedulable, "pod has unbound immediate PersistentVolumeClaims")
	w.create("v1 Event e", `type: Warning, reason: ProvisioningFailed, message: 'storageclass "fats" not found',
		involvedObject: {kind: PersistentVolumeClaim, namespace: $NS, name: data, uid: '%s'}`, claim.GetUID())
	assert.NotContains(t, w.held("pod:db", "PodNotReady", "claim data is not bound").Message, "fats")
	w.fromCommandLine().held("pod:db", "PodNotReady", `claim data is not bound (storageclass "fats" not found)`)
}

func TestACertificateSaysWhereItsIssuanceStopped(t *testing.T) {
	w := newWorld(t)
	w.installCertManager()
	for _, kind := range []struct{ group, name string }{{"cert-manager.io", "CertificateRequest"}, {"acme.cert-manager.io", "Order"}, {"acme.cert-manager.io", "Challenge"}} {
		plural := strings.ToLower(kind.name) + "s"
		w.create("apiextensions.k8s.io/v1 CustomResourceDefinition "+plural+"."+kind.group,
			"spec: {group: %s, scope: Namespaced, names: {plural: %s, kind: %s}, %s}", kind.group, plural, kind.name, servesV1)
		w.settles("crd:"+plural+"."+kind.group, "")
	}
	step := func(header string, owner object, revision int) object {
		return w.create(header, `metadata: {annotations: {cert-manager.io/certificate-revision: '%d'},
			ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: '%s', controller: true}]}`, revision, owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID())
	}
	script := w.fromCommandLine()
	certificate := w.certificate()
	w.status(certificate, "revision: 1, conditions: [{type: Ready, status: 'False', reason: DoesNotExist}]")
	w.status(step("cert-manager.io/v1 CertificateRequest tls-1", certificate, 1), "conditions: [{type: Denied, status: 'True'}]")
	assert.NotContains(t, script.held("certificate:tls", "CertificateNotReady").Message, "tls-1")

	request := step("cert-manager.io/v1 CertificateRequest tls-2", certificate, 2)
	script.held("certificate:tls", "CertificateNotReady", "CertificateRequest tls-2 to Issuer ca has not been approved")
	w.status(request, "conditions: [{type: Denied, status: 'True', message: no policy allows it}]")
	script.held("certificate:tls", "CertificateNotReady", "was denied (no policy allows it)")
	w.status(request, `conditions: [{type: Ready, status: 'False', reason: Pending, message: 'Referenced "Issuer" not found'}]`)
	script.held("certificate:tls", "CertificateNotReady", `to Issuer ca is pending (Referenced "Issuer" not found)`)
	assert.NotContains(t, w.held("certificate:tls", "CertificateNotReady", "to Issuer ca is pending").Message, "Referenced")

	w.status(request, "conditions: [{type: Ready, status: 'False', reason: Pending, message: Waiting on certificate issuance from order $NS/o}]")
	challenge := step("acme.cert-manager.io/v1 Challenge c", step("acme.cert-manager.io/v1 Order o", request, 2), 2)
	w.status(challenge, "state: pending, reason: wrong status code 404")
	script.held("certificate:tls", "CertificateNotReady", "ACME Challenge c is pending (wrong status code 404)")
}
