package gates_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAConditionForThisGenerationOutranksTheStatus(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("spec: {size: 1}")
	w.patch(widget, "spec: {size: 2}")
	w.status(widget, "observedGeneration: 1, "+isReady)
	w.held(theWidget+"condition=Ready", "StaleStatus")
	w.status(widget, "conditions: [{type: Ready, status: 'True', observedGeneration: 2}]")
	w.released(theWidget + "condition=Ready")
}

func TestAnOperatorThatNeverObservesAGeneration(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	widget := w.widget("spec: {size: 1}")
	w.patch(widget, "spec: {size: 2}")
	w.status(widget, "observedGeneration: 1, up: false, conditions: [{type: Ready, status: 'False', observedGeneration: 1}]")
	w.released(theWidget + "exists=true")
	w.held(theWidget+"condition=Ready generation=ignore", "ConditionNotMet")
	w.held(theWidget+`cel="status.up" generation=ignore`, "CELFalse")

	w.status(widget, "up: true, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]")
	for _, test := range []string{"condition=Ready", `cel="status.up"`} {
		assert.Contains(t, w.held(theWidget+test, "StaleStatus").Hint, "generation=ignore")
		w.released(theWidget + test + " generation=ignore")
	}
}

func TestTheNewestOfAHistoryCounts(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("")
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
		w.status(widget, "conditions: [%s]", strings.Join(entries, ", "))
		assert.Equal(t, map[bool]string{false: "ConditionNotMet"}[holds], w.check(theWidget+"condition=Ready").Reason, history)
	}
}

func accepted(field, parent, status string, generation int) string {
	return fmt.Sprintf(`{%s: {%s}, controllerName: example.com/gateway, conditions: [{type: Accepted, status: '%s', observedGeneration: %d,
		reason: Seen, message: '', lastTransitionTime: '2020-01-01T00:00:00Z'}]}`, field, parent, status, generation)
}

func TestEveryParentOfARouteMustAgree(t *testing.T) {
	w := newWorld(t)
	const wanted = theWidget + "condition=Accepted"
	route := w.widget("spec: {parentRefs: [{name: inner}, {name: outer, sectionName: https}]}")
	inner := accepted("parentRef", "name: inner, kind: Gateway, namespace: $NS", "True", 1)
	w.status(route, "parents: [%s, %s]", inner, accepted("parentRef", "name: outer, sectionName: https", "False", 1))
	assert.NotContains(t, w.held(wanted, "ConditionNotMet").Message, "outer", "the pod may not read the route")
	w.fromCommandLine().held(wanted, "ConditionNotMet", "Gateway $NS/outer")
	w.status(route, "parents: [%s, %s]", inner, accepted("parentRef", "name: outer, sectionName: http", "True", 1))
	w.fromCommandLine().held(wanted, "ConditionMissing", "Gateway $NS/outer")
	w.status(route, "parents: [%s, %s]", inner, accepted("parentRef", "name: outer, sectionName: https", "True", 1))
	w.released(wanted)

	w.patch(route, "spec: {parentRefs: [{name: outer}]}")
	w.held(wanted, "StaleStatus")
	w.status(route, "parents: [%s, %s]", inner, accepted("parentRef", "name: outer", "True", 2))
	w.released(wanted) // although the entry of its former parent is left behind
}

func TestEveryAncestorOfAPolicyMustAgree(t *testing.T) {
	w := newWorld(t)
	const wanted = theWidget + "condition=Accepted"
	policy := w.widget("")
	w.status(policy, "ancestors: []")
	w.held(wanted, "ConditionMissing")
	w.status(policy, "ancestors: [%s, %s]", accepted("ancestorRef", "name: a", "True", 1), accepted("ancestorRef", "name: b", "False", 1))
	w.held(wanted, "ConditionNotMet")
	w.status(policy, "ancestors: [%s, %s]", accepted("ancestorRef", "name: a", "True", 1), accepted("ancestorRef", "name: b", "True", 1))
	w.released(wanted)
}
