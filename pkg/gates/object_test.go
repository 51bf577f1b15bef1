package gates_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

const theWidget = "object:widgets.$NS.example.com/w "

func TestObjectCondition(t *testing.T) {
	w := newWorld(t)
	widget := w.widget("spec: {size: 1}")
	w.released(theWidget + "exists=true")
	w.status(widget, "conditions: [{type: Ready, status: 'False', reason: Starting}]")
	w.held(theWidget+"condition=Ready", "ConditionNotMet", "is False, not True (Starting)")
	w.released(theWidget + "condition=ready=false")
	w.held(theWidget+"condition=Degraded=False", "ConditionMissing")

	w.status(widget, "conditions: [{type: Ready, status: 'True', observedGeneration: 1}]")
	w.released(theWidget + "condition=Ready")
	w.patch(widget, "spec: {size: 2}")
	w.held(theWidget+"condition=Ready", "StaleStatus")
	for _, observed := range []string{"1", "'1'"} {
		w.status(widget, "observedGeneration: %s, %s", observed, isReady)
		w.held(theWidget+"condition=Ready", "StaleStatus")
	}
	w.status(widget, "observedGeneration: 2")
	w.released(theWidget + "condition=Ready")

	w.status(widget, "conditions: [1, null, {type: [Ready]}]")
	w.held(theWidget+"condition=Ready", "ConditionMissing")
}

func TestObjectCEL(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	widget := w.widget("spec: {size: 2, items: [" + strings.Repeat("1, ", 1000) + "]}")
	const grown = theWidget + `cel="self.status.size >= spec.size"`
	w.held(grown, "CELError", "no such key: status")
	w.held(theWidget+`cel="has(status.size)"`, "CELFalse")
	w.status(widget, "size: 1")
	w.held(grown, "CELFalse")
	w.status(widget, "size: 2.5")
	w.released(grown)

	w.held(theWidget+`cel="object.spec.size"`, "CELError", "of type int")
	w.held(theWidget+`cel="spec.items.all(a, spec.items.all(b, a == b))"`, "CELTooCostly")
	w.blocked(gates.Failed, theWidget+`cel="spec.size =="`, "InvalidRequirement")
}

func TestCELRefusesAMatchThatWouldRunTooLong(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	w.widget("spec: {version: v1.2, text: " + strings.Repeat("a", 100_000) + "}")
	w.held(theWidget+`cel="spec.version.matches('^v2')"`, "CELFalse")
	w.released(theWidget + `cel="spec.version.matches('^v1') && matches(spec.text, '^a+$')"`)
	w.held(theWidget+`cel="spec.text.matches('[a-z]{900}!') || true"`, "CELTooCostly")
	w.held(theWidget+`cel="matches(spec.text, '[a-z]{900}!')"`, "CELTooCostly")
}

func TestValidate(t *testing.T) {
	for expression, problem := range map[string]string{
		"status.phase == 'Bound'":                                                         "",
		"status.image.matches('@sha256:[0-9a-f]{64}$')":                                   "",
		"data.a.matches('" + strings.Repeat("a{1000}", 2200) + "')":                       "repeats written out",
		"matches(data.a, '(a{30}b){33}') || data.a.matches('c{99}')":                      "repeats written out",
		"data.a.matches(data.b)":                                                          "in quotes",
		"data.a.matches('a' + '{1000}')":                                                  "in quotes",
		"self.status.ready":                                                               "",
		"status.conditions.exists(c, c.type == 'Ready' && spec.ports.all(p, p.port > 0))": "",
		"self.?status.?phase.orValue('') != ''":                                           "",
		"'Ready' in status.conditions.map(c, c.type) && status.phase in ['a', spec.b]":    "",
		"status.conditions.filter(c, c.status == 'True').size() > 1":                      "",
		"[0]" + strings.Repeat(".map(a, {a: a})", 14) + ".size() > 0":                     "only constants and fields",
		"[spec.a + spec.a].all(b, 1 in b)":                                                "only constants and fields",
		"self.?a.optMap(a, a + a).hasValue()":                                             "only constants and fields",
		strings.Repeat("[] == [] && ", 1000) + "true":                                     "limit",
		"status.phase = 'Bound'":                                                          "character 14",
		"phase == 'Bound'":                                                                "undeclared reference to 'phase'",
		"size(spec.items)":                                                                "of type int",
		"metadata.name.matches('(')":                                                      "does not compile",
		"spec.a.all(x, spec.a.all(y, spec.a.all(z, x + y > z)))":                          "limit",
		strings.Repeat("(", 5000) + "true" + strings.Repeat(")", 5000):                    "does not compile",
	} {
		err := kinds.Validate(requires.Requirement{Kind: requires.Object, Test: requires.Test{CEL: expression}})
		if problem == "" {
			assert.NoError(t, err, expression)
		} else {
			assert.ErrorContains(t, err, problem, expression)
		}
	}
	assert.NoError(t, kinds.Validate(requires.Requirement{Kind: requires.Pod, Selector: "app=db,tier in (a,b),!canary"}))
	for _, selector := range []string{"app==db=x", "tier in (a", "app=-", " "} {
		assert.ErrorContains(t, kinds.Validate(requires.Requirement{Kind: requires.Pod, Selector: selector}), "selector", selector)
	}
}

func FuzzValidate(f *testing.F) {
	for _, seed := range []string{"self.?a.orValue(1) > 0", "spec.a.map(x, x.b).exists(y, y in {'k': 1})", "app=db,tier in (a,b)", "x.map()"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := kinds.Validate(requires.Requirement{Kind: requires.Object, Test: requires.Test{CEL: text}}); err != nil {
			assert.NotContains(t, err.Error(), "\n")
		}
	})
}

// outdatedDiscovery still resolves a resource that has since been removed.
type outdatedDiscovery struct {
	gates.Reader
	resource gates.Resource
}

func (c outdatedDiscovery) Resolve(context.Context, string) ([]gates.Resource, error) {
	return []gates.Resource{c.resource}, nil
}

func TestAbsentDoesNotMistakeAMissingResourceForAMissingObject(t *testing.T) {
	w := newWorld(t)
	w.held("absent:widgets.$NS.example.com/w", "UnknownResource")
	live := w.cluster
	for _, group := range []string{"", "apps", "removed.example.com"} {
		gone := gates.Resource{Kind: "Widget", Namespaced: true}
		gone.Group, gone.Version, gone.Resource = group, "v1", "widgets"
		w.cluster = outdatedDiscovery{live, gone}
		w.held("absent:widgets/w", "UnknownResource")
	}
	w.cluster = live
	widget := w.widget("")
	w.held("absent:widgets.$NS.example.com/w", "StillExists")
	w.remove(widget)
	w.released("absent:widgets.$NS.example.com/w")
}

func TestCertificateValidity(t *testing.T) {
	w := newWorld(t)
	w.installCertManager()
	certificate := w.certificate()
	w.status(certificate, isReady)
	w.held("certificate:tls", "CertificateNotReady", "when it expires")
	w.status(certificate, "%s", issuedUntil(-time.Hour))
	w.held("certificate:tls", "CertificateExpired")
	w.status(certificate, "notBefore: '2999-01-01T00:00:00Z', %s", issuedUntil(time.Hour))
	assert.True(t, w.held("certificate:tls", "CertificateNotYetValid").Transient)
	w.status(certificate, "notBefore: null")
	w.released("certificate:tls")
	w.patch(certificate, "spec: {dnsNames: [other.example.com]}")
	w.held("certificate:tls", "StaleStatus")
}

func TestDependencyWhoseNamespaceComesLater(t *testing.T) {
	w := newWorld(t)
	w.policy.AllowCrossNamespace = true
	const later = "configmap:$NS-later/x"
	w.held(later, "NotFound")
	w.create("v1 Namespace $NS-later", "")
	w.held(later, "NotFound")
	configMap := w.create("v1 ConfigMap $NS-later/x", "")
	before := w.released(later)
	w.remove(configMap)
	w.held(later, "NotFound")
	w.create("v1 ConfigMap $NS-later/x", "")
	assert.NotEqual(t, before.Evidence, w.released(later).Evidence)
}
