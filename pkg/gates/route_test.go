package gates_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/kubeproxy"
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

func TestANodeLocalServiceCountsOnlyThePodsOwnNode(t *testing.T) {
	w := newWorld(t)
	w.policy.RouteDelay = time.Hour
	w.create("v1 Service svc", "spec: {selector: {app: agent}, internalTrafficPolicy: Local, ports: [{port: 80}]}")
	const onNodes = "endpoints: [{addresses: [192.0.2.1], nodeName: node-1, conditions: {ready: %t}}, {addresses: [192.0.2.2], nodeName: node-2}]"
	slice := w.slice("a", "IPv4", "{port: 80}")
	w.patch(slice, onNodes, false)
	w = w.after(2 * time.Hour)
	onOtherNode, unscheduled := *w, *w
	onOtherNode.waiter.Node, unscheduled.waiter.Node = "node-2", ""

	for _, requirement := range []string{"service:svc", "object:services/*"} {
		w.held(requirement, "NoLocalEndpoint", "this pod's node")
		unscheduled.held(requirement, "NoLocalEndpoint", "some of the nodes")
		w.fromCommandLine().held(requirement, "NoLocalEndpoint", "some of the nodes")
		onOtherNode.released(requirement)
	}
	unscheduled.released("service:svc min=1")

	w.patch(slice, onNodes, true)
	w.released("service:svc")
	unscheduled.released("service:svc")
	onOtherNode.waiter.Node = "node-3"
	onOtherNode.held("service:svc", "NoLocalEndpoint")
}

// No other test reads kube-proxy's settings, since each sets its route delay.
func TestTheRouteDelayFollowsKubeProxy(t *testing.T) {
	w := newWorld(t)
	w.policy.RouteDelay = kubeproxy.Auto
	w.create("v1 Service svc", "spec: {ports: [{port: 80}]}")
	w.slice("a", "IPv4", "{port: 80}", endpoint("192.0.2.1", "one", ""))
	delayIs := func(delay string) {
		t.Helper()
		w.connect(server.Config)
		w.after(-time.Minute).held("service:svc", "RoutePending", "route delay of "+delay)
	}
	delayIs("2s")

	w.create("v1 ConfigMap kube-system/kube-proxy", `data: {
		kubeconfig.conf: "kind: Config", config.conf: "{kind: KubeProxyConfiguration, mode: ipvs, ipvs: {minSyncPeriod: 5s}}"}`)
	delayIs("6s")

	w.create("v1 ServiceAccount kube-system/default", "")
	w.create("v1 Pod kube-system/kube-proxy-gke-pool-1", `metadata: {labels: {component: kube-proxy}}, spec: {containers: [
		{name: kube-proxy, image: kube-proxy, command: [/bin/sh, -c, "exec kube-proxy --iptables-min-sync-period=10s 1>>/var/log/kube-proxy.log"]}]}`)
	delayIs("12s")
	w.after(20 * time.Second).released("service:svc")

	w.policy.RouteDelay = time.Hour
	delayIs("1h0m0s")
}

func TestASetLeavesTheRouteToAHooksServerToTheHook(t *testing.T) {
	w := newWorld(t)
	w.policy.RouteDelay = time.Hour
	o := w.operator()
	w.patch(o.service, "spec: {selector: {app: x}}")
	deployment := w.workload("Deployment", "x", "")
	service, hook := w.expand("service:$NS/svc"), w.expand("webhook:$NS type=validating")

	assert.Equal(t, "RoutePending", reasons(w.checkSet(deployment, o.service))[service])
	// No dry run can show this hook's route, so the hook waits for it.
	assert.Subset(t, reasons(w.checkSet(deployment, o.service, o.config)), map[string]string{service: "", hook: "RoutePending"})
}
