package lint_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/cli/lint"
)

func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func run(text string) (lint.Report, error) {
	return lint.Run(context.Background(), []string{"-"}, strings.NewReader(text), "shop")
}

func mustRun(t *testing.T, text string) lint.Report {
	t.Helper()
	report, err := run(text)
	require.NoError(t, err)
	return report
}

func summary(report lint.Report) (lines []string) {
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprintf("%d:%d %s %s %s", f.Line, f.Column, f.Severity, f.Code, f.Object))
	}
	return lines
}

func TestCleanManifests(t *testing.T) {
	require.Equal(t, lint.Report{Findings: []lint.Finding{}, Files: 1, Templates: 3}, mustRun(t, fixture(t, "clean.yaml")))
}

func TestMistakes(t *testing.T) {
	report := mustRun(t, fixture(t, "mistakes.yaml"))
	require.Equal(t, []string{
		"6:5 error MisplacedAnnotation Deployment/outside",
		"11:9 error AnnotationAsLabel Deployment/outside",
		"12:7 error MisplacedAnnotation Deployment/outside",
		"25:7 error DuplicateKey Pod/values",
		"25:26 note CRDWithoutGroup Pod/values",
		"26:25 error NotAString Pod/values",
		"27:7 warning ModeChanged Pod/values",
		"35:7 error NotAString Pod/list",
		"45:9 error MisplacedAnnotation CronJob/nightly",
		"62:32 error InvalidAnnotation TFJob/train",
		"72:7 error InvalidAnnotation Prometheus/main",
		"79:5 error InvalidAnnotation Pod/windows",
		"88:5 note MisplacedAnnotation ConfigMap/settings",
	}, summary(report))
	assert.Contains(t, report.Findings[0].Message, "move it to spec.template.metadata.annotations")
	assert.Contains(t, report.Findings[5].Message, `ready.io/timeout: "30"`)
	assert.Contains(t, report.Findings[9].Message, `did you mean "service:`)
}

func TestCycles(t *testing.T) {
	cycle := fixture(t, "cycle.yaml")
	report := mustRun(t, cycle)
	require.Equal(t, []string{"11:28 error DependencyCycle Deployment/web"}, summary(report))
	assert.Contains(t, report.Findings[0].Message, "Deployment shop/web waits for Job shop/migrate (job:migrate), which waits for Deployment shop/web (service:web)")

	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"another pod serves":   {cycle + "---\n{kind: Pod, metadata: {name: spare, labels: {app: web}}}", nil},
		"another namespace":    {strings.Replace(cycle, "namespace: shop", "namespace: other", 1), nil},
		"another API's kind":   {strings.Replace(cycle, "apiVersion: v1", "apiVersion: serving.knative.dev/v1", 1), nil},
		"its own":              {strings.Replace(cycle, "job:migrate", "deploy:web", 1), []string{"11:28 error SelfDependency Deployment/web"}},
		"a time-out breaks it": {strings.Replace(cycle, "svc:web", "svc:web\n        ready.io/timeout: 1m\n        ready.io/on-timeout: start", 1), []string{"11:28 warning DependencyCycle Deployment/web"}},
	} {
		assert.Equal(t, c.want, summary(mustRun(t, c.text)), name)
	}
}

func TestPositionsInEveryStyleOfScalar(t *testing.T) {
	const head = "kind: Pod\nmetadata:\n  annotations:\n    ready.io/requires: "
	for name, text := range map[string]string{
		"plain":         head + "dns:a, servcie:db",
		"plain folded":  head + "dns:a\n      dns:b servcie:db",
		"next line":     head + "\n      dns:a servcie:db",
		"literal":       head + "|  # why\n\n      dns:a   # größe\n\n        servcie:db\n",
		"folded":        head + ">-\n      dns:a\n      dns:b\n\n      dns:c servcie:db\n",
		"single quotes": head + "'http://a contains=''é x'' servcie:db'",
		"double quotes": head + `"dns:a\nhttp://a contains=\"\u00e9\x20\\\" \` + "\n      \\tservcie:db\"",
		"anchor":        head + "&a !!str |\n      dns:a\n      servcie:db\n",
		"alias":         "x: &a dns:a servcie:db\n" + head + "*a",
		"merge":         "x: &a {ready.io/requires: 'dns:a servcie:db'}\nkind: Pod\nmetadata: {annotations: {<<: [*a]}}",
		"array":         head + `'["dns:a", "servcie:db"]'`,
		"json":          "{\"kind\": \"Pod\",\n\t\"metadata\": {\"annotations\": {\"é\": \"\", \"ready.io\\/requires\": \"dns:a # \\ud83d\\ude00\\nservcie:db\"}}}",
		"json stream":   "{\"kind\": \"Pod\", \"metadata\": {}}\n" + `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"annotations":{"ready.io/requires":"servcie:db"}}}]}`,
	} {
		// A finding is where its value starts or, in a literal block, on the requirement's own line.
		before, _, _ := strings.Cut(text, "dns:a")
		if strings.Contains(text, "|") || name == "json stream" {
			before, _, _ = strings.Cut(text, "servcie")
		} else if name == "folded" {
			before = head
		}
		findings := mustRun(t, text).Findings
		require.Len(t, findings, 1, name)
		assert.Equal(t, 1+strings.Count(before, "\n"), findings[0].Line, name)
		assert.Regexp(t, `^ready.io/requires: line \d, column \d+: unknown kind "servcie"`, findings[0].Message, name)
	}
}

func TestAMergedKeyCanBeOverridden(t *testing.T) {
	report := mustRun(t, "x: &a {ready.io/requires: typo}\nkind: Pod\nmetadata: {annotations: {ready.io/requires: 'dns:a', <<: *a}}")
	require.Empty(t, report.Findings)
	require.Equal(t, 1, report.Templates)
}

func TestAnnotationsThatAreNoMapping(t *testing.T) {
	for _, line := range []string{"ready.io/requires:dns:a", "ready.io/requires:\u00a0dns:a", "- ready.io/requires: dns:a"} {
		report := mustRun(t, "kind: Pod\nmetadata:\n  annotations:\n    "+line)
		assert.Equal(t, []string{"4:5 error InvalidAnnotation Pod"}, summary(report), line)
	}
}

func TestColumnsOnOneLongLine(t *testing.T) {
	const pod = `{"kind":"Pod","metadata":{"annotations":{"ready.io/requires":"crd:a crd:b"}}} `
	var want []string
	for i := range 3 {
		note := fmt.Sprintf("1:%d note CRDWithoutGroup Pod", 1+i*len(pod)+strings.Index(pod, `"crd:a`))
		want = append(want, note, note)
	}
	require.Equal(t, want, summary(mustRun(t, strings.Repeat(pod, 3))))
}

func TestOnlyAnnotationKeysAreMistakesAsLabels(t *testing.T) {
	mistake := []string{"2:21 error AnnotationAsLabel ClusterRole"}
	for key, want := range map[string][]string{
		"aggregate-to-injector": nil, "gated": nil, "profile": nil,
		"requires": mistake, "stable-for": mistake, "require": mistake, "Timeout": mistake, "ontimeout": mistake,
	} {
		assert.Equal(t, want, summary(mustRun(t, "kind: ClusterRole\nmetadata: {labels: {ready.io/"+key+": 'true'}}")), key)
	}
}

func TestPositionMustNameAnInitContainer(t *testing.T) {
	const pod = `apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations:
    ready.io/requires: exec:"check"
    ready.io/position: before:%s
spec: {initContainers: [{name: migrate}], containers: [{name: web}]}
`
	assert.Empty(t, mustRun(t, fmt.Sprintf(pod, "migrate")).Findings)
	report := mustRun(t, fmt.Sprintf(pod, "migrat"))
	require.Equal(t, []string{"7:5 error InvalidAnnotation Pod/web"}, summary(report))
	assert.Contains(t, report.Findings[0].Message, `did you mean "migrate"?`)
}
