package gates_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
)

func columns(paths ...string) string {
	var all []string
	for i, path := range paths {
		if !strings.HasPrefix(path, ".") {
			path = fmt.Sprintf(`.status.conditions[?(@.type=="%s")].status`, path)
		}
		all = append(all, fmt.Sprintf("{name: c%d, type: string, jsonPath: '%s'}", i, strings.ReplaceAll(path, "'", "''")))
	}
	return strings.Replace(servesV1, "served: true", "served: true, additionalPrinterColumns: ["+strings.Join(all, ", ")+"]", 1)
}

// has takes conditions as TYPE=STATUS[:REASON].
func has(conditions ...string) string {
	for i, c := range conditions {
		conditionType, rest, _ := strings.Cut(c, "=")
		status, reason, _ := strings.Cut(rest, ":")
		conditions[i] = fmt.Sprintf("{type: %s, status: '%s', reason: '%s'}", conditionType, status, reason)
	}
	return "conditions: [" + strings.Join(conditions, ", ") + "]"
}

// Each object begins with no status. What its controller then writes is held for a reason, and the last passes.
func TestDefaultReadinessInTheStylesOfRealOperators(t *testing.T) {
	type step struct{ status, reason string }
	for name, c := range map[string]struct {
		versions string
		silent   string // the reason before the controller has spoken
		steps    []step
	}{
		"cert-manager's request prints Denied too": {
			columns("Approved", "Denied", `.status.conditions[?(@.type == "Ready")].status`, `.status.conditions[?(@.type=="Ready")].message`), "ConditionMissing",
			[]step{{has("Approved=True", "Ready=False"), "ConditionNotMet"}, {has("Approved=True", "Ready=True"), ""}},
		},
		"Flux": {columns("Ready"), "ConditionMissing", []step{
			{"observedGeneration: -1", "StaleStatus"},
			{"observedGeneration: 1, " + has("Reconciling=True", "Ready=True"), "InProgress"},
			{has("Stalled=True", "Ready=False"), "Stalled"},
			{has("Ready=True"), ""},
		}},
		"Crossplane's managed resource": {columns(`.status.conditions[?(@.type=='Synced')].status`, `.status.conditions[?(@.type=='Ready')].status`), "ConditionMissing",
			[]step{{has("Synced=True"), "ConditionMissing"}, {has("Synced=False", "Ready=True"), "ConditionNotMet"}, {has("Synced=True", "Ready=True"), ""}}},
		"Crossplane's definition never offers": {columns("Established", "Offered"), "ConditionMissing", []step{{has("Established=True"), ""}}},
		"Knative": {columns(".status.url", "Ready", `.status.conditions[?(@.type=='Ready')].reason`), "ConditionMissing", []step{
			{"observedGeneration: 0, " + has("Ready=True"), "StaleStatus"},
			{"observedGeneration: 1, " + has("RoutesReady=True", "Ready=Unknown"), "ConditionNotMet"},
			{has("Ready=True"), ""},
		}},
		"a Gateway has no Ready": {columns(".status.addresses[*].value", "Programmed"), "ConditionMissing",
			[]step{{has("Accepted=True", "Programmed=Unknown:Pending"), "ConditionNotMet"}, {has("Accepted=True", "Programmed=True"), ""}}},
		"no column, but a condition": {servesV1, "NoStatus", []step{{has("Available=False"), "ConditionNotMet"}, {has("Available=True"), ""}}},
		"only a phase":               {columns(".status.phase"), "NoStatus", []step{{"phase: Creating", "InProgress"}, {"phase: Tepid", "NoReadinessRule"}, {"phase: Running", ""}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).fromCommandLine()
			w.widgetCRD(c.versions)
			w.settles("crd:widgets.$NS.example.com", "")
			o := w.create("$NS.example.com/v1 Widget w", "")
			const requirement = "object:widgets.$NS.example.com/w"
			w.held(requirement, c.silent)
			assert.Equal(t, c.silent, w.checkSet(o).Reason)
			for _, s := range c.steps {
				w.status(o, "%s", s.status)
				w.settles(requirement, s.reason)
				inSet := w.checkSet(o)
				assert.Equal(t, s.reason, inSet.Reason)
				assert.Equal(t, s.reason == "Stalled", inSet.State == gates.Failed)
				assert.Empty(t, inSet.Notes)
			}
		})
	}
}

func TestAnObjectWithNoRuleShowsWhatToChooseFrom(t *testing.T) {
	w := newWorld(t)
	w.status(w.widget(""), "phase: Tepid, %s", has("Leader=True"))
	const requirement = "object:widgets.$NS.example.com/w"
	toPod := w.held(requirement, "NoReadinessRule", "conditions Leader", "fields conditions, phase")
	assert.NotContains(t, toPod.Message+toPod.Hint, "Tepid")
	_, line, _ := strings.Cut(w.fromCommandLine().held(requirement, "NoReadinessRule", "phase: Tepid").Hint, "`")
	line, _, _ = strings.Cut(line, "`")
	w.runGrant(line)
	w.released(requirement)
}

func TestBuiltInObjectsHaveADefault(t *testing.T) {
	w := newWorld(t)
	claim := w.create("v1 PersistentVolumeClaim data", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	w.held("object:pvc/data", "InProgress", "NotBound")
	w.held("object:pvc/*", "InProgress", "NotBound")
	w.status(claim, "phase: Bound")
	w.released(`object:pvc/*`)
	w.released("object:pvc/data")

	deployment := w.create("apps/v1 Deployment x", "spec: {%s}", podTemplate)
	w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 80}]}")
	w.held("object:deploy/x", "StaleStatus")
	w.held("object:svc/svc", "NoEndpoints")
	w.status(deployment, oneReplicaUp)
	w.released("object:deploy/x")
	w.released("object:sa/default")
}
