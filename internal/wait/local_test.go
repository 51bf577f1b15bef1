package wait

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

// The Service as a whole is Ready throughout, and nothing is written when the late endpoint's route delay ends.
func TestANodeLocalServiceHoldsFromWhenItsLastNodeHasARoute(t *testing.T) {
	t.Parallel()
	const (
		routeDelay, stableFor = time.Second, 2 * time.Second
		slice                 = `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{port: 80}],
			metadata: {name: %[1]s, labels: {kubernetes.io/service-name: agent}},
			endpoints: [{addresses: [192.0.2.%[2]d], nodeName: node-%[3]d, conditions: {ready: %[4]t}}]}`
	)
	f := newFixture(t)
	f.create(`{apiVersion: v1, kind: Service, metadata: {name: agent}, spec: {selector: {app: agent}, internalTrafficPolicy: Local, ports: [{port: 80}]}}`)
	f.create(fmt.Sprintf(slice, "early", 1, 1, true))
	f.create(fmt.Sprintf(slice, "broken", 2, 2, false))
	list, err := requires.ParseArgs([]string{"service:agent"})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	var came time.Time
	_, err = Until(ctx, f.cfg, list, Options{Namespace: f.namespace, RouteDelay: routeDelay, StableFor: stableFor, Progress: func(report Report) {
		if came.IsZero() && report.Items[0].Reason == "NoLocalEndpoint" {
			came = time.Now()
			f.create(fmt.Sprintf(slice, "late", 3, 2, true))
		}
	}})

	require.NoError(t, err)
	require.False(t, came.IsZero(), "it was never held")
	assert.GreaterOrEqual(t, time.Since(came), routeDelay+stableFor)
}
