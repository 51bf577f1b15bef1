package gates_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"

	"ready.io/readygate/pkg/gates"
)

func TestRBACWaitsForTheBindingAndItsRole(t *testing.T) {
	w := newWorld(t)
	w.held("rbac:default", "NoBinding")
	w.bind("RoleBinding b", "Role r", theAccount)
	w.held("rbac:default", "RoleNotFound", "RoleBinding $NS/b", "Role $NS/r")
	role := w.create(rbacV1+"Role r", "")
	w.held("rbac:default", "RoleEmpty")
	w.patch(role, "rules: [%s]", readPods)
	w.settles("rbac:default", "")

	w.bind("ClusterRoleBinding $NS", "ClusterRole $NS", theAccount)
	aggregated := w.create(rbacV1+"ClusterRole $NS", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}")
	w.held("rbac:default", "RoleNotAggregated")
	w.patch(aggregated, "rules: [%s]", readPods)
	w.settles("rbac:default", "")

	w.terminate(role)
	w.held("rbac:default", "RoleTerminating")
}

func TestRBACIgnoresBindingsForOtherNamespaces(t *testing.T) {
	w := newWorld(t)
	other := server.Namespace(t)
	w.bind("RoleBinding "+other+"/b", "ClusterRole cluster-admin", theAccount)
	w.held("rbac:default", "NoBinding")
	binding := w.bind("RoleBinding b", "ClusterRole cluster-admin", "{kind: ServiceAccount, name: default, namespace: "+other+"}")
	w.held("rbac:default", "WrongSubjectNamespace", "RoleBinding $NS/b")
	w.patch(binding, "subjects: [%s]", theAccount)
	w.settles("rbac:default", "")
}

func TestRBACSeesABindingDeletedAndRecreated(t *testing.T) {
	w := newWorld(t)
	binding := w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	bare, can := w.settles("rbac:default", ""), w.settles("rbac:default can=get:pods", "")
	assert.Equal(t, bare, w.released("rbac:default"))

	w.terminate(binding)
	w.held("rbac:default", "BindingTerminating")
	w.held("absent:rolebindings/b", "StillTerminating", "example.com/hold")
	w.finalize(binding)
	w.released("absent:rolebindings/b")
	w.settles("rbac:default can=get:pods", "PermissionDenied")

	w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	assert.NotEqual(t, bare.Evidence, w.settles("rbac:default", "").Evidence)
	assert.NotEqual(t, can.Evidence, w.settles("rbac:default can=get:pods", "").Evidence)
}

func TestRBACConfirmsEveryShapeOfGrant(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ binding, subject, rule string }{
		"resource names":     {"RoleBinding", theAccount, "{verbs: [get], apiGroups: [''], resources: [pods], resourceNames: [one]}"},
		"wildcards":          {"RoleBinding", theAccount, "{verbs: ['*'], apiGroups: ['*'], resources: ['*']}"},
		"subresource":        {"RoleBinding", theAccount, "{verbs: [get], apiGroups: [''], resources: [pods/log]}"},
		"every subresource":  {"RoleBinding", theAccount, "{verbs: [get], apiGroups: [apps], resources: ['*/scale']}"},
		"only paths":         {"ClusterRoleBinding", theAccount, "{verbs: [get], nonResourceURLs: ['/logs/*']}"},
		"a path last":        {"RoleBinding", theAccount, readPods + ", {verbs: [get], nonResourceURLs: [/logs]}"},
		"named as a user":    {"ClusterRoleBinding", "{kind: User, name: 'system:serviceaccount:$NS:default'}", readPods},
		"namespace left out": {"RoleBinding", "{kind: ServiceAccount, name: default}", readPods},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.bind(c.binding+" $NS", "ClusterRole $NS", c.subject)
			w.held("rbac:default", "RoleNotFound")
			w.create(rbacV1+"ClusterRole $NS", "rules: [%s]", c.rule)
			w.settles("rbac:default", "")
		})
	}
}

func TestRBACRoleBindingCannotGrantPaths(t *testing.T) {
	w := newWorld(t)
	role := w.create(rbacV1+"ClusterRole $NS", "rules: [{verbs: [get], nonResourceURLs: [/healthz]}]")
	w.bind("RoleBinding b", "ClusterRole $NS", theAccount)
	w.held("rbac:default", "BindingGrantsNothing")
	w.patch(role, "rules: [%s]", readPods)
	w.settles("rbac:default", "")
}

// laggingAuthorizer holds still the moment before the authorizer sees a binding.
type laggingAuthorizer struct{ gates.Reader }

func (laggingAuthorizer) Review(context.Context, authorizationv1.SubjectAccessReviewSpec) (bool, error) {
	return false, nil
}

func TestRBACTrustsOnlyTheAuthorizer(t *testing.T) {
	w := newWorld(t)
	w.create(rbacV1+"Role r", "rules: [%s]", readPods)
	w.bind("RoleBinding b", "Role r", theAccount)
	w.settles("rbac:default", "")
	w.cluster = laggingAuthorizer{w.cluster}
	w.held("rbac:default", "NotYetAuthorized", "get pods in namespace $NS")
}

func TestCanAcceptsAnySourceOfThePermission(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ binding, subject string }{
		"the namespace's group": {"RoleBinding b", "{kind: Group, name: 'system:serviceaccounts:$NS'}"},
		"all accounts":          {"RoleBinding b", "{kind: Group, name: 'system:serviceaccounts'}"},
		"all users":             {"RoleBinding b", "{kind: Group, name: 'system:authenticated'}"},
		"a cluster binding":     {"ClusterRoleBinding $NS", theAccount},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.held("rbac:default can=create:deploy", "PermissionDenied", "create deployments.apps in namespace $NS")
			w.bind(c.binding, "ClusterRole cluster-admin", c.subject)
			w.settles("rbac:default can=create:deploy", "")
			w.held("rbac:nobody can=create:deploy", "NotFound")
		})
	}
}

func TestCanWantsExactlyWhatItNames(t *testing.T) {
	w := newWorld(t)
	const wanted = "rbac:default can=get,list,watch:pods can=get:pods/log"
	role := w.create(rbacV1+"Role r", "rules: [%s]", readPods)
	w.bind("RoleBinding b", "Role r", theAccount)
	w.settles("rbac:default can=get:pods", "")
	w.held(wanted, "PermissionDenied", "may not list,watch pods in", "nor get pods/log in")
	w.patch(role, "rules: [{verbs: [get, list, watch], apiGroups: [''], resources: [pods, pods/log]}]")
	w.settles(wanted, "")
}

func TestCanIsNotFooledByScope(t *testing.T) {
	w := newWorld(t)
	w.policy.AllowCrossNamespace = true
	w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	w.settles("rbac:default can=get:pods", "")
	beyond := []string{"rbac:default can=get:nodes", "rbac:default can=*:* in=*", "rbac:default can=get:pods in=*", "rbac:default can=get:pods in=kube-public"}
	for _, requirement := range beyond {
		w.held(requirement, "PermissionDenied")
	}
	w.bind("ClusterRoleBinding $NS", "ClusterRole cluster-admin", theAccount)
	for _, requirement := range beyond {
		w.settles(requirement, "")
	}
}

func TestCanWaitsForTheResource(t *testing.T) {
	w := newWorld(t)
	w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	w.held("rbac:default can=create:widgets.$NS.example.com", "UnknownResource")
	w.widgetCRD(servesV1)
	w.settles("rbac:default can=create:widgets.$NS.example.com", "")
}
