package gates_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	rbacV1      = "rbac.authorization.k8s.io/v1 "
	readPods    = "{verbs: [get], apiGroups: [''], resources: [pods]}"
	theAccount  = "{kind: ServiceAccount, name: default, namespace: $NS}"
	containers  = "containers: [{name: app, image: registry.example.com/app}]"
	podTemplate = "selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {" + containers + "}}"
	isReady     = "conditions: [{type: Ready, status: 'True'}]"
	anySchema   = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	servesV1    = "versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, " + anySchema + "}]"

	jobSucceeded = `startTime: '2020-01-01T00:00:00Z', completionTime: '2020-01-01T00:01:00Z', active: 0,
		conditions: [{type: SuccessCriteriaMet, status: 'True'}, {type: Complete, status: 'True'}]`
	jobFailed = `startTime: '2020-01-01T00:00:00Z', failed: 7, conditions: [{type: FailureTarget, status: 'True'},
		{type: Failed, status: 'True', reason: BackoffLimitExceeded, message: private words}]`
)

// bind takes the binding and the role each as "KIND NAME".
func (w *world) bind(binding, role, subject string) object {
	w.Helper()
	kind, name, _ := strings.Cut(role, " ")
	return w.create(rbacV1+binding, "roleRef: {kind: %s, name: %s}, subjects: [%s]", kind, name, subject)
}

// widgetCRD defines Widget in the group $NS.example.com.
func (w *world) widgetCRD(spec string) object {
	w.Helper()
	return w.create("apiextensions.k8s.io/v1 CustomResourceDefinition widgets.$NS.example.com",
		"spec: {group: $NS.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget, shortNames: [w$NS]}, %s}", spec)
}

func (w *world) widget(fields string) object {
	w.Helper()
	w.widgetCRD(servesV1)
	w.settles("crd:widgets.$NS.example.com", "")
	return w.create("$NS.example.com/v1 Widget w", "%s", fields)
}

func (w *world) pod(name, labels string) object {
	w.Helper()
	return w.create("v1 Pod "+name, "metadata: {labels: {%s}}, spec: {%s}", labels, containers)
}

func (w *world) job(name, metadata, spec string) object {
	w.Helper()
	return w.create("batch/v1 Job "+name, "metadata: {%s}, spec: {template: {spec: {restartPolicy: Never, %s}}, %s}", metadata, containers, spec)
}

// slice creates an EndpointSlice of the Service svc.
func (w *world) slice(name, family, ports string, endpoints ...string) object {
	w.Helper()
	return w.create("discovery.k8s.io/v1 EndpointSlice "+name,
		"metadata: {labels: {kubernetes.io/service-name: svc}}, addressType: %s, ports: [%s], endpoints: [%s]",
		family, ports, strings.Join(endpoints, ", "))
}

func endpoint(address, pod, conditions string) string {
	return fmt.Sprintf("{addresses: ['%s'], targetRef: {kind: Pod, name: %s}, conditions: {%s}}", address, pod, conditions)
}

var certManagerOnce sync.Once

// installCertManager installs the Certificate CRD that ships in cert-manager's Go module.
func (w *world) installCertManager() {
	w.Helper()
	certManagerOnce.Do(func() {
		w.held("certificate:tls", "UnknownResource", "certificates.cert-manager.io")

		dir, err := exec.CommandContext(w.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output()
		require.NoError(w, err)
		manifest, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "deploy", "crds", "cert-manager.io_certificates.yaml"))
		require.NoError(w, err)
		crd := &unstructured.Unstructured{}
		require.NoError(w, yaml.Unmarshal(manifest, &crd.Object))
		require.NoError(w, server.Client.Create(w.Context(), crd))
	})
	w.settles("crd:certificates.cert-manager.io", "")
}

func (w *world) certificate() object {
	w.Helper()
	return w.create("cert-manager.io/v1 Certificate tls", "spec: {secretName: tls, dnsNames: [example.com], issuerRef: {name: ca}}")
}

func issuedUntil(fromNow time.Duration) string {
	return fmt.Sprintf("notAfter: '%s', conditions: [{type: Ready, status: 'True', observedGeneration: 1}]",
		time.Now().Add(fromNow).UTC().Format(time.RFC3339))
}
