package gates_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// An operator is installed in full, and none of its pods has started. So a check holds here unless it needs pods.
func TestTheDeadlockSearchAndTheChecksAgree(t *testing.T) {
	w := newWorld(t)
	bundle := newAuthority(t).bundle()
	w.installCertManager()
	objects := []object{
		w.webhook("Validating", hookAtService("a", bundle, unusedRule)),
		w.widgetCRD(twoVersions + convertedBy(operator{ca: newAuthority(t)})),
		w.create("apiregistration.k8s.io/v1 APIService v1.api.$NS.example.com",
			"spec: {group: api.$NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: svc}}"),
		w.create("v1 Service svc", "spec: {selector: {app: x}, ports: [{port: 443}]}"),
		w.create("v1 ServiceAccount editor", ""), w.create("v1 ConfigMap x", ""), w.create("v1 Secret x", ""),
		w.pod("x", "app: x"), w.job("x", "labels: {app: x}", ""), w.certificate(),
	}
	w.status(objects[len(objects)-1], "%s", issuedUntil(time.Hour))
	w.bind("RoleBinding b", "ClusterRole cluster-admin", "{kind: ServiceAccount, name: editor}")
	for kind, status := range map[string]string{"Deployment": "replicas: 1", "StatefulSet": "replicas: 1", "DaemonSet": "desiredNumberScheduled: 1"} {
		objects = append(objects, w.create("apps/v1 "+kind+" x", "spec: {%s}", podTemplate))
		w.status(objects[len(objects)-1], "observedGeneration: 1, %s", status)
	}

	list, err := requires.Parse(w.expand(`rbac:editor crd:widgets.$NS.example.com crd:certificates.cert-manager.io webhook:$NS
		apiservice:v1.api.$NS.example.com apiservice:v1.apps service:svc deployment:x deployment:x min=1
		statefulset:x daemonset:x daemonset:x node=same pod:x pod:app=x job:x job:app=x configmap:x secret:x certificate:tls
		object:pods/x exists=true object:pods/x condition=Ready object:deployments/x condition=Available
		object:jobs/x condition=Complete absent:pods/other`))
	require.NoError(t, err)
	for kind := range lives {
		assert.True(t, slices.ContainsFunc(list, func(r requires.Requirement) bool { return r.Kind == kind }), "%s has no case", kind)
	}
	needs := map[string][]gates.Need{}
	for _, r := range list {
		needs[r.String()] = deadlock.Needs(t.Context(), w.cluster, r, w.ns)
		if slices.ContainsFunc(needs[r.String()], func(n gates.Need) bool { return n.Pods != 0 }) {
			assert.Equal(t, gates.Waiting, w.check(r.String()).State, "the search holds that %s needs pods", r)
		} else {
			w.settles(r.String(), "")
		}
	}

	// Without an object, just those checks stop holding that the search says need it.
	for _, o := range objects[2:] {
		holding := slices.DeleteFunc(slices.Clone(list), func(r requires.Requirement) bool { return w.check(r.String()).State != gates.Ready })
		w.remove(o)
		for _, r := range holding {
			needed := slices.ContainsFunc(needs[r.String()], func(n gates.Need) bool { return n.Kind == o.GetKind() && n.Name == o.GetName() })
			assert.Equal(t, needed, w.check(r.String()).State != gates.Ready, "%s without %s %s", r, o.GetKind(), o.GetName())
		}
	}
}
