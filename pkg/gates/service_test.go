package gates_test

import "testing"

func TestServiceCountsEachReadyEndpointOnce(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {clusterIP: None, ports: [{port: 80}]}")
	w.slice("six", "IPv6", "{port: 80}", endpoint("2001:db8::1", "one", ""))
	w.released("service:svc")
	w.slice("four", "IPv4", "{port: 80}", endpoint("192.0.2.1", "one", ""))
	w.slice("moving", "IPv4", "{port: 80}", endpoint("192.0.2.1", "one", ""))
	w.held("service:svc min=2", "TooFewEndpoints", "1 of the 2")
	w.slice("more", "IPv4", "{port: 80}", endpoint("192.0.2.2", "two", ""))
	w.released("service:svc min=2")
}

func TestServiceIsNotFooledByPublishedAddresses(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {publishNotReadyAddresses: true, ports: [{port: 80}]}")
	w.slice("a", "IPv4", "{port: 80}",
		endpoint("192.0.2.1", "starting", "ready: true, serving: false"),
		endpoint("192.0.2.2", "leaving", "ready: true, serving: true, terminating: true"))
	w.held("service:svc", "EndpointsNotReady", "0 of 2")
	w.slice("b", "IPv4", "{port: 80}", endpoint("192.0.2.3", "up", "ready: true, serving: true"))
	w.released("service:svc")
}

func TestServiceIgnoresTheSlicesOfItsPredecessor(t *testing.T) {
	w := newWorld(t)
	service := w.create("v1 Service svc", "spec: {ports: [{port: 80}]}")
	slice := w.slice("a", "IPv4", "{port: 80}", endpoint("192.0.2.1", "one", ""))
	const ownedBy = "metadata: {ownerReferences: [{apiVersion: v1, kind: Service, name: svc, controller: true, uid: '%s'}]}"
	w.patch(slice, ownedBy, "an-earlier-one")
	w.held("service:svc", "NoEndpoints")
	w.patch(slice, ownedBy, service.GetUID())
	w.released("service:svc")
}

func TestServicePort(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {ports: [{name: web, port: 80, targetPort: 8080}, {name: sql, port: 5432, targetPort: sql}]}")
	w.slice("a", "IPv4", "{name: web, port: 8080}", endpoint("192.0.2.1", "one", ""))
	w.released("service:svc port=80")
	w.held("service:svc port=8080", "PortNotFound", "web:80, sql:5432")
	w.held("service:svc port=sql", "NoEndpoints")
	w.slice("b", "IPv4", "{name: sql, port: 15432}", endpoint("192.0.2.2", "two", ""))
	w.released("service:svc port=sql")
	w.released("service:svc port=5432")
}

func TestServiceOfTypeExternalName(t *testing.T) {
	w := newWorld(t)
	w.create("v1 Service svc", "spec: {type: ExternalName, externalName: db.invalid}")
	w.held("service:svc", "ExternalName")
}
