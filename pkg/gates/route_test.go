package gates_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/cluster"
)

// later is a cluster on whose clock some time has passed since the test's writes.
type later struct {
	*cluster.Cluster
	by time.Duration
}

func (l later) ServerTime() time.Time { return l.Cluster.ServerTime().Add(l.by) }

func (w *world) after(d time.Duration) *world {
	then := *w
	then.cluster = later{w.cluster.(*cluster.Cluster), d}
	return &then
}

// backdate rewrites the record of an object's writes, which the API server takes from a client as it is.
func (w *world) backdate(o object, by time.Duration) {
	w.Helper()
	entries := o.GetManagedFields()
	for i := range entries {
		entries[i].Manager, entries[i].Time.Time = "earlier", entries[i].Time.Add(-by) // new times alone are not stored
	}
	o.SetManagedFields(entries)
	assert.NoError(w, server.Client.Update(w.Context(), o))
}

func TestAnEndpointCountsAfterTheRouteDelay(t *testing.T) {
	w := newWorld(t)
	w.policy.RouteDelay = time.Hour
	w.operator()
	for _, requirement := range []string{"service:svc", "webhook:$NS", "webhook:$NS probe=endpoints"} {
		for _, w := range []*world{w, w.fromCommandLine()} {
			w.held(requirement, "RoutePending", "route delay of 1h0m0s")
			w.after(time.Hour + time.Minute).released(requirement)
		}
	}
	w.released("webhook:$NS probe=handshake")
}

func TestAHookThatMustNotBeMissedHasOutlastedACallThatHung(t *testing.T) {
	w := newWorld(t)
	o := w.operator()
	const requirement = "webhook:$NS on-missed=refuse"
	w.after(10 * time.Second).released(requirement)
	w.patch(o.config, "webhooks: [%s]", hookAtService("hook", o.ca.bundle(), unusedRule+", failurePolicy: Ignore, timeoutSeconds: 30"))
	w.after(10*time.Second).held(requirement, "RoutePending", "time-out of 30s")
	w.after(time.Minute).released(requirement)
}

func TestChurnAmongOtherEndpointsAddsNoDelay(t *testing.T) {
	w := newWorld(t)
	w.policy.RouteDelay = 10 * time.Minute
	service := w.create("v1 Service svc", "spec: {selector: {app: db}, ports: [{port: 80}]}")
	old := w.pod("old", "app: db")
	w.status(old, "conditions: [{type: Ready, status: 'True', lastTransitionTime: '2020-01-01T00:00:00Z'}]")
	w.status(w.pod("new", "app: db"), isReady)
	w.backdate(old, time.Hour)
	slice := w.slice("a", "IPv4", "{port: 80}", endpoint("192.0.2.1", "old", ""), endpoint("192.0.2.2", "new", ""))
	w.held("service:svc", "RoutePending") // the Service itself is new
	w.backdate(service, time.Hour)
	w.released("service:svc")
	w.held("service:svc min=2", "RoutePending")

	const triggeredAt = "metadata: {annotations: {endpoints.kubernetes.io/last-change-trigger-time: '%s'}}"
	w.patch(slice, triggeredAt, "2020-01-01T00:00:00Z")
	w.held("service:svc", "RoutePending") // the controller has only now caught up with the old pod
	w.patch(slice, triggeredAt, "2021-01-01T00:00:00Z")
	w.released("service:svc")

	w.patch(old, "metadata: {labels: {role: primary}}")
	w.held("service:svc", "RoutePending")
}
