package gates_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/query"
	"ready.io/readygate/internal/query/tenancy"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/loopback"
)

func TestForbiddenNamesTheMissingPermission(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	w.connect(server.As(w.ns))
	for requirement, missing := range map[string]string{
		"rbac:default":            "get serviceaccounts named default in namespace $NS",
		"crd:widgets":             "list customresourcedefinitions.apiextensions.k8s.io at cluster scope",
		"webhook:x":               "list mutatingwebhookconfigurations",
		"apiservice:v1.apps":      "get apiservices.apiregistration.k8s.io",
		"pod:app=x":               "list pods in namespace $NS",
		"job:x":                   "get jobs.batch",
		"job:app=x":               "list jobs.batch",
		"object:cm/x exists=true": "get configmaps",
		"absent:cm/x":             "get configmaps",
	} {
		assert.True(t, w.held(requirement, "Forbidden", "you may not "+missing).Transient)
	}
}

func TestCanNeedsNoRightToReadBindings(t *testing.T) {
	w := newWorld(t).fromCommandLine()
	w.connect(server.As(w.ns))
	w.bind("RoleBinding b", "ClusterRole cluster-admin", theAccount)
	role := w.create(rbacV1+"ClusterRole $NS", "rules: [{verbs: [get], apiGroups: [''], resources: [serviceaccounts]}]")
	w.bind("ClusterRoleBinding $NS", "ClusterRole $NS", "{kind: User, name: $NS}")
	require.Eventually(t, func() bool {
		return w.check("rbac:default can=get:pods").Message == "you may not create subjectaccessreviews.authorization.k8s.io at cluster scope"
	}, catchUp, 20*time.Millisecond)
	w.patch(role, "rules: [{verbs: [get, create], apiGroups: ['*'], resources: [serviceaccounts, subjectaccessreviews]}]")
	w.settles("rbac:default can=get:pods", "")
}

func TestTheInjectorsGrantWorks(t *testing.T) {
	w := newWorld(t)
	w.policy.Grant = tenancy.Grant{Release: w.ns, AggregationLabel: "example.com/" + w.ns}
	w.widget("")
	w.connect(server.As(w.ns))
	w.runGrant(w.held(theWidget+"exists=true", "Forbidden", "the injector may not get widgets.$NS.example.com").Hint)

	// No controller aggregates roles here, so the test follows the label itself.
	var labelled rbacv1.ClusterRoleList
	require.NoError(t, server.Client.List(t.Context(), &labelled, client.MatchingLabels{w.policy.Grant.AggregationLabel: "true"}))
	require.Len(t, labelled.Items, 1)
	assert.Equal(t, []string{"get", "list", "watch"}, labelled.Items[0].Rules[0].Verbs)
	w.bind("ClusterRoleBinding $NS", "ClusterRole "+labelled.Items[0].Name, "{kind: User, name: $NS}")
	w.settles(theWidget+"exists=true", "")
}

func TestAFailureToLookIsNeverAnAnswer(t *testing.T) {
	w := newWorld(t)
	badToken := rest.AnonymousClientConfig(server.Config)
	badToken.BearerToken = "expired"
	failing := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		http.Error(rw, "broken", http.StatusInternalServerError)
	}))
	defer failing.Close()

	for reason, cfg := range map[string]*rest.Config{
		"Unauthorized": badToken, "APIServerUnreachable": {Host: "http://" + loopback.Closed(t)}, "LookupFailed": {Host: failing.URL},
	} {
		w.connect(cfg)
		assert.True(t, w.held("configmap:x", reason).Transient)
		assert.Equal(t, gates.Waiting, w.check("absent:cm/x").State)
	}

	w.connect(&rest.Config{Host: "http://" + loopback.Mute(t)})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.Equal(t, "LookupTimedOut", query.Bind(parse(t, "configmap:x"), w.waiter, w.policy).Check(ctx, w.cluster).Reason)
}
