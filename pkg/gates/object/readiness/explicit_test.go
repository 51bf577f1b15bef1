package readiness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

func tested(t *testing.T, test requires.Test, text string) Input {
	in := widget(t, text)
	in.Test = test
	return in
}

func TestACondition(t *testing.T) {
	isReady := requires.Test{Condition: "Ready"}
	const starting = "status: {conditions: [{type: Ready, status: 'False', reason: Starting}]}"
	const older = "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}"

	expect(t, tested(t, requires.Test{Exists: true}, starting), "ready")
	expect(t, tested(t, isReady, starting), "not yet/ConditionNotMet", "is False, not True Starting")
	expect(t, tested(t, requires.Test{Condition: "ready", ConditionStatus: "false"}, starting), "ready")
	expect(t, tested(t, requires.Test{Condition: "Degraded", ConditionStatus: "False"}, starting), "not yet/ConditionMissing")
	expect(t, tested(t, isReady, older), "not yet/StaleStatus", "generation=ignore")
	expect(t, tested(t, requires.Test{Condition: "Ready", IgnoreGeneration: true}, older), "ready")
	expect(t, tested(t, requires.Test{IgnoreGeneration: true}, older), "ready")
	expect(t, tested(t, isReady, "status: {observedGeneration: '1', conditions: [{type: Ready, status: 'True'}]}"), "not yet/StaleStatus")
	expect(t, tested(t, isReady, "status: {observedGeneration: 1, conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}"), "ready")
	expect(t, tested(t, isReady, "status: {conditions: [1, null, {type: [Ready]}]}"), "not yet/ConditionMissing")
	expect(t, tested(t, isReady, "status: {conditions: [{type: Stalled, status: 'True'}]}"), "failed")
	expect(t, tested(t, isReady, "spec: {suspend: true}, status: {phase: Failed, conditions: [{type: Ready, status: 'True'}]}"), "ready")
}

func TestTheNewestOfAHistoryCounts(t *testing.T) {
	// Each entry is STATUS@SECOND, or has no time.
	for history, holds := range map[string]bool{
		"False@1 True@2": true, "True@2 False@1": true, "True@1 False@2": false, "False@2 True@1": false,
		"False@1 False@2 True@2": true, "True@2 False@2 False@1": true, "True@1 True@2 False@2": false,
		"False@1 True@1": false, "False True": false, "True@1 False": false, "True True": true,
	} {
		var entries []string
		for entry := range strings.FieldsSeq(history) {
			status, second, timed := strings.Cut(entry, "@")
			if timed {
				second = ", lastTransitionTime: '2020-01-01T00:00:0" + second + "Z'"
			}
			entries = append(entries, fmt.Sprintf("{type: Ready, status: '%s'%s}", status, second))
		}
		for _, test := range []requires.Test{{Condition: "Ready"}, {}} {
			in := tested(t, test, "status: {conditions: ["+strings.Join(entries, ", ")+"]}")
			expect(t, in, map[bool]string{true: "ready", false: "not yet/ConditionNotMet"}[holds])
		}
	}
}

func TestEveryParentMustAgree(t *testing.T) {
	entry := func(field, parent, status string, generation int) string {
		return fmt.Sprintf("{%s: {%s}, conditions: [{type: Accepted, status: '%s', observedGeneration: %d}]}", field, parent, status, generation)
	}
	for _, test := range []requires.Test{{Condition: "Accepted"}, {}} {
		route := func(parents string, entries ...string) Input {
			return tested(t, test, "spec: {parentRefs: ["+parents+"]}, status: {parents: ["+strings.Join(entries, ", ")+"]}")
		}
		const both = "{name: inner}, {name: outer, sectionName: https}"
		inner := entry("parentRef", "name: inner, kind: Gateway, namespace: shop", "True", 2)
		refused := expect(t, route(both, inner, entry("parentRef", "name: outer, sectionName: https", "False", 2)), "not yet/ConditionNotMet", "Gateway shop/outer")
		assert.NotContains(t, refused.Message, "outer")
		expect(t, route(both, inner, entry("parentRef", "name: outer, sectionName: http", "True", 2)), "not yet/ConditionMissing", "Gateway shop/outer")
		expect(t, route(both, inner, entry("parentRef", "name: outer, sectionName: https", "True", 2)), "ready")

		former := entry("parentRef", "name: inner", "True", 1)
		expect(t, route("{name: outer}", former, entry("parentRef", "name: outer", "True", 1)), "not yet/StaleStatus")
		expect(t, route("{name: outer}", former, entry("parentRef", "name: outer", "True", 2)), "ready")
		expect(t, route(strings.Repeat("{name: inner}, ", maxParents+1), inner), "not yet/TooManyParents")

		accepted, rejected := entry("ancestorRef", "name: a", "True", 2), entry("ancestorRef", "name: b", "False", 2)
		expect(t, tested(t, test, "status: {ancestors: ["+accepted+", "+rejected+"]}"), "not yet/ConditionNotMet")
		expect(t, tested(t, test, "status: {ancestors: ["+accepted+"]}"), "ready")
	}
}

func TestAnExpression(t *testing.T) {
	spec := "spec: {size: 2, items: [" + strings.Repeat("1, ", 1000) + "], text: " + strings.Repeat("a", 100_000) + "}"
	for _, c := range []struct{ expression, status, want string }{
		{"self.status.size >= spec.size", "null", "not yet/CELError"},
		{"has(status.size)", "null", "not yet/CELFalse"},
		{"self.status.size >= spec.size", "{size: 1}", "not yet/CELFalse"},
		{"self.status.size >= spec.size", "{size: 2.5}", "ready"},
		{"status.up", "{up: true, observedGeneration: 1}", "not yet/StaleStatus"},
		{"object.spec.size", "null", "not yet/CELError"},
		{"spec.items.all(a, spec.items.all(b, a == b))", "null", "not yet/CELTooCostly"},
		{"matches(spec.text, '^a+$')", "null", "ready"},
		{"spec.text.matches('[a-z]{900}!') || true", "null", "not yet/CELTooCostly"},
		{"spec.size ==", "null", "failed/InvalidRequirement"},
	} {
		expect(t, tested(t, requires.Test{CEL: c.expression}, spec+", status: "+c.status), c.want)
	}
}

func annotated(t *testing.T, annotations map[string]string, text string) Input {
	in := widget(t, text)
	in.Object.SetAnnotations(annotations)
	return in
}

func TestAnnotations(t *testing.T) {
	rule := map[string]string{names.ReadyWhen: "status.phase == 'Up'", names.FailedWhen: "status.phase == 'Gone'"}
	for status, want := range map[string]string{
		"null": "not yet/CELError", "{phase: Up}": "ready", "{phase: Running}": "not yet/CELFalse", "{phase: Gone}": "failed/ObjectFailed",
		"{phase: Up, observedGeneration: 1}": "not yet/StaleStatus", "{phase: Gone, observedGeneration: 1}": "not yet/StaleStatus",
	} {
		expect(t, annotated(t, rule, "status: "+status), want)
		onCRD := widget(t, "status: "+status)
		onCRD.CRD = family{}.definition(t, rule)
		expect(t, onCRD, want)
	}
	expect(t, annotated(t, map[string]string{names.ReadyWhen: "true\n"}, "status: {phase: Failed, observedGeneration: 1}"), "ready")
}

func TestATestOutranksTheObjectAndThatItsCRDAndThatARule(t *testing.T) {
	in := widget(t, "apiVersion: kubeflow.org/v1, kind: Profile")
	expect(t, in, "ready")
	in.CRD = family{}.definition(t, map[string]string{names.ReadyWhen: "false"})
	expect(t, in, "not yet/CELFalse")
	in.Object.SetAnnotations(map[string]string{names.ReadyWhen: "true"})
	expect(t, in, "ready")
	in.Test.Condition = "Ready"
	expect(t, in, "not yet/ConditionMissing")
}

func TestABadAnnotationNeverPasses(t *testing.T) {
	const works = "status: {phase: Running}"
	for says, annotations := range map[string]map[string]string{
		"ready-when of Widget shop/w does not compile, at character 14":         {names.ReadyWhen: "status.phase = 'Running'"},
		"failed-when of Widget shop/w does not compile, at line 2, character 1": {names.ReadyWhen: "true", names.FailedWhen: "true ||\nphase"},
		"does not compile":          {names.ReadyWhen: ""},
		"needs ready.io/ready-when": {names.FailedWhen: "false"},
		"must be true or false":     {names.ReadyWhen: "'Running'"},
		"nest fewer loops":          {names.ReadyWhen: "spec.a.all(x, spec.a.all(y, spec.a.all(z, x + y > z)))"},
		"longer than the limit":     {names.ReadyWhen: "true" + strings.Repeat(" ", 20_000)},
	} {
		expect(t, annotated(t, annotations, works), "not yet/InvalidReadyWhen", says, "kubectl -n shop edit widgets.example.com w")
	}
	in := widget(t, works)
	in.CRD = family{}.definition(t, map[string]string{names.ReadyWhen: "phase"})
	expect(t, in, "not yet/InvalidReadyWhen", "of CRD widgets.example.com", "kubectl edit crd widgets.example.com")
}

func TestAnErrorDoesNotShowASecret(t *testing.T) {
	in := family{BuiltIn: true}.input(t, sample{APIVersion: "v1", Kind: "Secret"})
	in.Object.Object["data"] = fields{"password": "hunter2"}
	in.Object.SetAnnotations(map[string]string{names.ReadyWhen: "metadata[data.password]"})
	assert.NotContains(t, told(expect(t, in, "not yet/CELError")), "hunter2")
}
