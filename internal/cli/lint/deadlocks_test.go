package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// workload has the label app=NAME on its pods. The other arguments are the insides of YAML flow maps.
func workload(kind, name, metadata, requirements, spec string) string {
	annotations := ""
	if requirements != "" {
		annotations = fmt.Sprintf("ready.io/requires: %q", requirements)
	}
	group := map[bool]string{true: "batch", false: "apps"}[kind == "Job"]
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, %s}, spec: {template: {metadata: {labels: {app: %[3]s}, annotations: {%[5]s}}, spec: {%s}}}}",
		group, kind, name, metadata, annotations, spec)
}

func service(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, %s}}", name, spec)
}

func TestWaitsThatCannotEnd(t *testing.T) {
	const (
		app      = "containers: [{name: app}]"
		proxied  = "containers: [{name: app}, {name: proxy}]"
		headless = "clusterIP: None"
		peers    = headless + ", publishNotReadyAddresses: true"
		server   = "service: {namespace: shop, name: op}"
		hook     = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: op}, webhooks: [{name: m.op.io, clientConfig: {" + server + "}}]}"
		api      = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.op.io}, spec: {" + server + "}}"
		crd      = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.op.io}, spec: {names: {kind: Widget}, " +
			"versions: [{name: v1, served: true}, {name: v2, served: true}], conversion: {webhook: {clientConfig: {" + server + "}}}}}"
		settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"
		claim    = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
		queued   = "labels: {kueue.x-k8s.io/queue-name: team}"
	)
	helm := func(hook, weight string) string {
		return fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-weight: %q}", hook, weight)
	}
	db := func(requirements string) string { return workload("StatefulSet", "db", "", requirements, app) }
	op := func(requirements string) string { return workload("Deployment", "op", "", requirements, app) }
	migrate := func(metadata, requirements string) string {
		return workload("Job", "migrate", metadata, requirements, app)
	}
	unscheduled := strings.Replace(workload("Job", "j", "", `object:pvc/data cel="status.phase == 'Bound'"`, app+", volumes: [{persistentVolumeClaim: {claimName: data}}]"),
		"annotations: {", "annotations: {ready.io/mode: scheduling, ", 1)

	for name, c := range map[string]struct {
		manifests []string
		want      []string // each is a severity, a code and the start of a message
	}{
		"peers' own Service":           {[]string{db("service:db"), service("db", peers)}, []string{"error SelfDependency StatefulSet shop/db waits for itself (service:db)"}},
		"peers' own port":              {[]string{db("tcp:db.shop.svc.cluster.local:5432"), service("db", peers)}, []string{"error SelfDependency"}},
		"the first peer's port":        {[]string{db("https://u:hunter2@db-0.db/"), service("db", peers)}, []string{"error SelfDependency StatefulSet shop/db waits for itself (https://u:xxxxx@db-0.db/)"}},
		"a name that needs Ready pods": {[]string{db("dns:db-0.db.shop"), service("db", headless)}, []string{"error SelfDependency"}},
		"a published name":             {[]string{db("dns:db-0.db"), service("db", peers)}, nil},
		"an ordinary Service's name":   {[]string{db("dns:db"), service("db", "")}, nil},
		"a host elsewhere":             {[]string{db("tcp:db.example.com:5432"), service("db", "")}, nil},

		"its own webhook":            {[]string{op("webhook:m.op.io"), service("op", ""), hook}, []string{"error SelfDependency"}},
		"its own API":                {[]string{op("apiservice:v1.op.io"), service("op", ""), api}, []string{"error SelfDependency"}},
		"its own conversion":         {[]string{op("crd:widgets.op.io"), service("op", ""), crd}, nil},
		"conversion through another": {[]string{op("statefulset:db"), db("crd:widget.op.io"), service("op", ""), crd}, []string{"error DependencyCycle"}},
		"its own condition":          {[]string{op("object:deploy/op condition=Available")}, []string{"error SelfDependency"}},
		"its own existence":          {[]string{op("object:deploy/op exists=true")}, nil},

		"its own namespace":           {[]string{op("namespace:shop"), db("")}, nil},
		"all of its own kind":         {[]string{op("deployment:*")}, nil},
		"a loop through two sets":     {[]string{op("namespace:shop"), db("deployment:*")}, []string{"error DependencyCycle Deployment shop/op waits for StatefulSet shop/db"}},
		"two hooks and the namespace": {[]string{op(""), migrate(helm("post-install", "0"), "namespace:shop"), workload("Job", "j", helm("post-install", "0"), "namespace:shop", app)}, nil},

		"a proxy that starts late": {[]string{workload("Job", "j", "", "tcp:127.0.0.1:5432", proxied)}, []string{"error SelfDependency"}},
		"a proxy to be injected":   {[]string{workload("Job", "j", "", "http://localhost:15021/", app)}, []string{"note SelfDependency"}},
		"a native sidecar":         {[]string{workload("Job", "j", "", "tcp:localhost:5432", app+", initContainers: [{name: proxy, restartPolicy: Always}]")}, nil},
		"the node's loopback":      {[]string{workload("Job", "j", "", "tcp:localhost:5432", proxied+", hostNetwork: true")}, nil},
		"its own claim":            {[]string{unscheduled, claim}, []string{"note SelfDependency"}},

		"a pre-install hook and its release's Service": {[]string{migrate(helm("pre-install,pre-upgrade", "0"), "service:db"), db(""), service("db", "")},
			[]string{"error DependencyCycle Job shop/migrate is a pre-install hook, so Helm runs it before it creates Service shop/db, which it requires (service:db)"}},
		"and its ConfigMap": {[]string{migrate(helm("pre-install", "0"), "configmap:settings"), settings}, []string{"error DependencyCycle"}},
		"a pre-upgrade hook": {[]string{migrate(helm("post-install,pre-upgrade", "0"), "service:db"), db(""), service("db", "")},
			[]string{"note DependencyCycle Job shop/migrate is a pre-upgrade hook, so Argo CD runs it before it creates Service shop/db"}},
		"one with a sync wave": {[]string{migrate("annotations: {helm.sh/hook: pre-upgrade, argocd.argoproj.io/sync-wave: '1'}", "service:db"), db(""), service("db", "")}, []string{"error DependencyCycle"}},
		"a pod and a post-upgrade hook": {[]string{op("job:migrate once=true"), migrate(helm("post-upgrade", "0"), "")}, []string{
			"note DependencyCycle Job shop/migrate is a post-upgrade hook, so Helm creates it only after Deployment shop/op is ready, which requires it",
			"note JobOnlyOnUpgrade the Job is only a post-upgrade hook"}},
		"a pod and a pre-upgrade hook":  {[]string{op("job:migrate once=true"), migrate(helm("pre-upgrade", "0"), "")}, []string{"note JobOnlyOnUpgrade"}},
		"a post-upgrade hook":           {[]string{migrate(helm("post-upgrade", "0"), "service:db"), db(""), service("db", "")}, nil},
		"a post-install hook":           {[]string{migrate(helm("post-install", "0"), "service:db"), db(""), service("db", "")}, nil},
		"a test":                        {[]string{migrate(helm("test", "0"), "statefulset:db"), db("")}, nil},
		"a heavier hook":                {[]string{workload("Job", "j", helm("pre-install", "-5"), "job:migrate", app), migrate(helm("pre-install", "1"), "")}, []string{"error DependencyCycle"}},
		"a lighter hook":                {[]string{workload("Job", "j", helm("pre-install", "5"), "job:migrate", app), migrate(helm("pre-install", "1"), "")}, nil},
		"another release's":             {[]string{migrate(helm("pre-install", "0")+", labels: {release: a}", "statefulset:db"), workload("StatefulSet", "db", "labels: {release: b}", "", app)}, nil},
		"what may be installed apart":   {[]string{migrate(helm("pre-install", "0")+", labels: {release: a}", "statefulset:db"), db("")}, []string{"note DependencyCycle"}},
		"a hook that is not waited for": {[]string{workload("Deployment", "op", helm("pre-install", "0"), "statefulset:db", app), db("")}, nil},
		"a peer's sidecar":              {[]string{workload("StatefulSet", "db", "", "tcp:db-0.db:7946", app+", initContainers: [{name: gossip, restartPolicy: Always}]"), service("db", peers)}, []string{"note SelfDependency"}},
		"a later sync wave":             {[]string{migrate("annotations: {argocd.argoproj.io/sync-wave: '-1'}", "statefulset:db"), db("")}, []string{"error DependencyCycle"}},
		"a pod and a hook Job":          {[]string{op("job:migrate"), migrate(helm("post-install", "0"), "")}, []string{"note DependencyCycle"}},
		"a pod and a Job's TTL":         {[]string{op("job:app=migrate"), strings.Replace(migrate("", ""), "spec: {", "spec: {ttlSecondsAfterFinished: 0, ", 1)}, nil},
		"two Jobs in one queue":         {[]string{workload("Job", "j", queued, "job:migrate", app), migrate(queued, "")}, []string{"note DependencyCycle"}},
		"two that need no other":        {[]string{workload("Job", "j", queued, "configmap:a", app), migrate(queued, "configmap:b")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			findings := mustRun(t, strings.Join(c.manifests, "\n---\n")).Findings
			if assert.Len(t, findings, len(c.want)) {
				for i, f := range findings {
					assert.Contains(t, fmt.Sprintf("^%s %s %s", f.Severity, f.Code, f.Message), "^"+c.want[i])
				}
			}
		})
	}
}
