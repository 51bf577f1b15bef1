package lint_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func assertFindings(t *testing.T, want []string, manifests ...string) {
	t.Helper()
	findings := mustRun(t, strings.Join(manifests, "\n---\n")).Findings
	if assert.Len(t, findings, len(want), "%v", manifests) {
		for i, f := range findings {
			assert.Regexp(t, want[i], string(f.Severity)+" "+f.Code+" "+f.Message)
		}
	}
}

func TestAMigrationNeedsNoOptions(t *testing.T) {
	app := func(options string) string {
		return workload("Deployment", "shop", "", "job:migrate"+options, "containers: [{name: app, image: shop}, {name: proxy, image: proxy}]")
	}
	job := func(metadata, image string) string {
		return workload("Job", "migrate", metadata, "", "containers: [{name: app, image: "+image+"}]")
	}
	const before, after = "annotations: {helm.sh/hook: pre-install}", "annotations: {helm.sh/hook: post-install}"
	assertFindings(t, nil, app(""), job(before, "shop"))
	assertFindings(t, nil, app(""), job(before, "flyway"))
	versioned := workload("Job", "migrate-1-2", "labels: {app.kubernetes.io/managed-by: Helm}", "", "containers: [{name: app, image: flyway}]")
	assertFindings(t, nil, app("-1-2"), versioned)
	assertFindings(t, nil, app("-1-2 once=true"), versioned)
	assertFindings(t, nil, app(" once=true image=same"), job(before, "shop"))
	assertFindings(t, nil, app(""), job("", "shop"))
	assertFindings(t, []string{"error JobImageDiffers"}, app(" once=true image=same container=proxy"), job(before, "shop"))
	assertFindings(t, []string{"note DependencyCycle .*--wait, --atomic or --rollback-on-failure"}, app(" once=true image=same"), job(after, "shop"))
}

func TestPolicies(t *testing.T) {
	policy := func(spec string) string {
		return "{apiVersion: ready.io/v1alpha1, kind: ReadyPolicy, metadata: {name: a}, spec: {" + spec + "}}"
	}
	namespace := func(metadata string) string {
		return "{apiVersion: v1, kind: Namespace, metadata: {name: shop, " + metadata + "}}"
	}
	const valid = "podSelector: {}, requires: ['rbac:a can=get:pods'], timeout: 60, stableFor: 2s"
	assertFindings(t, nil, policy(valid))
	assertFindings(t, nil, policy(valid), namespace("labels: {ready.io/policies: enabled}"))
	assertFindings(t, []string{"warning PolicyNotEnabled"}, policy(valid), namespace(""))
	assertFindings(t, []string{`error InvalidPolicy spec.requires\[1\]: .*did you mean`}, policy("podSelector: {}, requires: ['crd:a', 'servcie:db']"))
	assertFindings(t, []string{"error InvalidPolicy spec.podSelector is missing"}, policy("requires: ['crd:a']"))
	assertFindings(t, []string{"error InvalidPolicy spec.requires: no requirement"}, policy("podSelector: {}"))
	assertFindings(t, []string{`error InvalidPolicy .*unknown field "timeuot"`}, policy(valid+", timeuot: 1s"))
	assertFindings(t, []string{"note MisplacedAnnotation .*write a ReadyPolicy"}, namespace("annotations: {ready.io/requires: 'crd:a'}"))
}

func TestClusterPoliciesAndNamespaceLabels(t *testing.T) {
	policy := func(kind, spec string) string {
		return "{apiVersion: ready.io/v1alpha1, kind: " + kind + ", metadata: {name: a}, spec: {podSelector: {}, requires: ['crd:a'], " + spec + "}}"
	}
	object := func(kind, metadata string) string {
		return "{apiVersion: v1, kind: " + kind + ", metadata: {name: alice, " + metadata + "}}"
	}
	const ofProfiles = "namespaceSelector: {matchLabels: {profile: user}}"
	profiles := policy("ClusterReadyPolicy", ofProfiles)
	assertFindings(t, nil, profiles, object("Namespace", "labels: {profile: user, ready.io/policies: enabled}"))
	assertFindings(t, nil, profiles, policy("ClusterReadyPolicy", "namespaceSelector: {}"), object("Namespace", ""))
	assertFindings(t, []string{"warning PolicyNotEnabled .*Namespace alice"}, profiles, object("Namespace", "labels: {profile: user}"))
	assertFindings(t, []string{"error InvalidPolicy spec.namespaceSelector is missing"}, policy("ClusterReadyPolicy", ""))
	assertFindings(t, []string{"error InvalidPolicy .*write a ClusterReadyPolicy"}, policy("ReadyPolicy", ofProfiles))
	assertFindings(t, []string{"error InvalidPolicy .*the limit is 64"}, policy("ReadyPolicy", "mode: "+strings.Repeat("x", 70<<10)))

	assertFindings(t, nil, object("Namespace", `labels: {ready.io/public: "true", ready.io/app-access: enabled, ready.io/policies: disabled}`))
	for _, slip := range []string{"public: true", "public: enabled", `app-access: "true"`, "policies: Enabled"} {
		assertFindings(t, []string{"error InvalidNamespaceLabel to turn it on"}, object("Namespace", "labels: {ready.io/"+slip+"}"))
	}
	assertFindings(t, []string{"error InvalidNamespaceLabel .*move it to labels"}, object("Namespace", `annotations: {ready.io/public: "true"}`))
	assertFindings(t, []string{"warning InvalidNamespaceLabel .*only on a Namespace"}, object("Service", `labels: {ready.io/public: "true"}`))
}
