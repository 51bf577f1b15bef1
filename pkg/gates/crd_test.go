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
		gates.Cluster
		crd object
	}
	notInAggregatedDiscovery struct{ gates.Cluster }
	notInGroupDiscovery      struct{ gates.Cluster }
)

func (c justCreated) Get(_ context.Context, _ gates.Objects, into any) error {
	data, err := c.crd.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (notInAggregatedDiscovery) Resolve(context.Context, string) (gates.Resource, error) {
	return gates.Resource{}, gates.ErrUnknownResource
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
		clientConfig: {url: 'https://localhost:1', caBundle: ` + ca.bundle() + "}}}")
	w.settles(widgets, "ConversionWebhookNotReady", "localhost:1 refuses connections")
	w.network.route("localhost:1", ca.serve(t, "localhost", 0))
	w.released(widgets)
}

func TestCRDCanSkipTheHandshakeWithItsConversionWebhook(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	// With no objects and one served version, the API server has nothing to convert.
	w.widgetCRD(servesV1 + `, conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
		clientConfig: {service: {namespace: $NS, name: svc}, caBundle: ` + o.ca.bundle() + "}}}")
	w.settles(widgets, "")
	w.network.route(first, nil)
	w.held(widgets, "ConversionWebhookNotReady", "1 of 2 endpoints")
	w.released(widgets + " probe=endpoints")
}
