package gates_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

const (
	widgets     = "crd:widgets.$NS.example.com"
	twoVersions = "versions: [{name: v1, served: true, storage: true, " + anySchema + "}, {name: v2, served: true, storage: false, " + anySchema + "}]"
)

func TestCRDByEveryName(t *testing.T) {
	w := newWorld(t)
	names := []string{widgets, "crd:widget.$NS.example.com", "crd:Widget.$NS.example.com/v1", "crd:w$NS", "crd:w$NS.$NS.example.com"}
	for _, name := range names {
		w.held(name, "NotFound", "no CRD has this name")
		w.fromCommandLine().held(name, "NotFound", "no CRD has this name")
	}
	w.widgetCRD(servesV1)
	for _, name := range names {
		assert.Empty(t, w.settles(name, "").Notes)
		w.fromCommandLine().released(name)
	}
	w.held("crd:widgets.example.com", "NotFound")
}

func TestCRDWaitsForTheVersion(t *testing.T) {
	w := newWorld(t)
	crd := w.widgetCRD(servesV1)
	w.settles(widgets+"/v2", "VersionNotServed", "serves v1, not v2")
	w.patch(crd, "spec: {%s}", twoVersions)
	w.settles(widgets+"/v2", "")
}

// The API server passes through a new CRD's first states in milliseconds. These
// clusters hold one answer at what it was then.
type (
	justCreated struct {
		gates.Reader
		crd object
	}
	notInAggregatedDiscovery struct{ gates.Reader }
	notInGroupDiscovery      struct{ gates.Reader }
)

func (c justCreated) Get(_ context.Context, _ gates.Objects, into any) error {
	data, err := c.crd.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (notInAggregatedDiscovery) Resolve(context.Context, string) ([]gates.Resource, error) {
	return nil, gates.ErrUnknownResource
}

func (notInGroupDiscovery) Discover(context.Context, schema.GroupVersion) ([]string, error) {
	return []string{"others"}, nil
}

func TestCRDThatIsNotUsableYet(t *testing.T) {
	w := newWorld(t)
	live, crd := w.cluster, w.widgetCRD(servesV1)
	w.settles(widgets, "")
	w.cluster = justCreated{live, crd}
	w.held(widgets, "NotEstablished")
	w.cluster = notInAggregatedDiscovery{live}
	w.held(widgets, "NotInDiscovery")
	w.cluster = notInGroupDiscovery{live}
	assert.True(t, w.held(widgets, "NotInDiscovery").Transient)
	w.cluster = live
	w.released(widgets)
}

func TestCRDWhoseNameIsTaken(t *testing.T) {
	w := newWorld(t)
	w.widgetCRD(servesV1)
	w.settles(widgets, "")
	rival := w.create("apiextensions.k8s.io/v1 CustomResourceDefinition gadgets.$NS.example.com",
		"spec: {group: $NS.example.com, scope: Namespaced, names: {plural: gadgets, kind: Gadget, shortNames: [w$NS]}, %s}", servesV1)
	w.settles("crd:gadgets.$NS.example.com", "NamesNotAccepted")

	ambiguous := w.held("crd:w$NS", "NamesNotAccepted")
	require.Len(t, ambiguous.Notes, 1)
	assert.Equal(t, "AmbiguousCRD", ambiguous.Notes[0].Reason)
	assert.Contains(t, ambiguous.Notes[0].Message, w.expand("gadgets.$NS.example.com, widgets.$NS.example.com"))

	w.patch(rival, "spec: {names: {shortNames: [g$NS]}}")
	w.settles("crd:gadgets.$NS.example.com", "")
	assert.Empty(t, w.released("crd:w$NS").Notes)
}

func TestCRDWaitsForItsConversionWebhook(t *testing.T) {
	w := newWorld(t)
	ca := newAuthority(t)
	w.widgetCRD(twoVersions + `, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
		clientConfig: {url: 'https://hook.invalid:1', caBundle: ` + ca.bundle() + "}}}")
	w.settles(widgets, "ConversionWebhookNotReady", "hook.invalid:1 refuses connections")
	w.network.route("hook.invalid:1", ca.serve(t, "hook.invalid", 0))
	w.released(widgets)
}

// With no objects, the API server has nothing to convert and never calls it.
func convertedBy(o operator) string {
	return `, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
		clientConfig: {service: {namespace: $NS, name: svc}, caBundle: ` + o.ca.bundle() + "}}}"
}

func TestCRDWithOneVersionNeedsNoConversion(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.network.route(first, nil)
	crd := w.widgetCRD(servesV1 + convertedBy(o))
	w.settles(widgets, "")
	w.patch(crd, "spec: {versions: [{name: v1, served: false, storage: false, %s}, {name: v2, served: true, storage: true, %[1]s}]}", anySchema)
	w.settles(widgets, "ConversionWebhookNotReady") // objects may still be stored as v1
}

func TestCRDDoesNotHoldThePodThatConvertsIt(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.patch(o.service, "spec: {selector: {app: operator}}")
	w.network.route(first, nil)
	w.widgetCRD(twoVersions + convertedBy(o))
	w.settles(widgets, "ConversionWebhookNotReady")

	w.waiter.Labels = map[string]string{"app": "operator"}
	w.released(widgets)
	w.waiter.Namespace = "other"
	w.held(widgets, "ConversionWebhookNotReady")
}

func TestCRDCanSkipTheHandshakeWithItsConversionWebhook(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	w.widgetCRD(twoVersions + convertedBy(o))
	w.settles(widgets, "")
	w.network.route(first, nil)
	w.held(widgets, "ConversionWebhookNotReady", "1 of 2 endpoints")
	w.released(widgets + " probe=endpoints")
}
