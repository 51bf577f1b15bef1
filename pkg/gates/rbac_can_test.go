package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// asAccount makes the requests that a requirement is about, so that the two can be compared.
func (w *world) asAccount() kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(server.As(w.expand("system:serviceaccount:$NS:default")))
}

func TestCanKnowsResourcesThatDiscoveryDoesNot(t *testing.T) {
	t.Parallel()
	for can, rule := range map[string]string{
		"impersonate:users":                        "verbs: [impersonate], apiGroups: [''], resources: [users]",
		"impersonate:Group name=system:Ops":        "verbs: [impersonate], apiGroups: [''], resources: [groups], resourceNames: ['system:Ops']",
		"impersonate:uids":                         "verbs: [impersonate], apiGroups: [authentication.k8s.io], resources: [uids]",
		"impersonate:userextras/example.com/scope": "verbs: [impersonate], apiGroups: [authentication.k8s.io], resources: [userextras/example.com/scope]",
		"impersonate:user-info:users name=ann":     "verbs: ['impersonate:user-info'], apiGroups: [authentication.k8s.io], resources: [users], resourceNames: [ann]",
		"impersonate,impersonate:user-info:groups": "verbs: [impersonate], apiGroups: [''], resources: [groups]}, " +
			"{verbs: ['impersonate:user-info'], apiGroups: [authentication.k8s.io], resources: [groups]",
		"impersonate:arbitrary-node:nodes":        "verbs: ['impersonate:arbitrary-node'], apiGroups: [authentication.k8s.io], resources: [nodes]",
		"*:signers.certificates.k8s.io":           "verbs: ['*'], apiGroups: [certificates.k8s.io], resources: [signers]",
		"sign,approve:signers name=example.com/a": "verbs: [sign, approve], apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*]",
	} {
		t.Run(can, func(t *testing.T) {
			w := newWorld(t)
			w.create(rbacV1+"ClusterRole $NS", "rules: [{%s}, %s]", rule, readPods)
			w.bind("RoleBinding b", "ClusterRole $NS", theAccount)
			w.settles("rbac:default can=get:pods", "")
			w.held("rbac:default can="+can, "PermissionDenied", "at cluster scope")
			w.bind("ClusterRoleBinding $NS", "ClusterRole $NS", theAccount)
			w.settles("rbac:default can="+can, "")
			w.held("rbac:default can=get:users", "UnknownResource")
		})
	}
}

func TestCanAgreesWithRequestsThatARoleBindingAllows(t *testing.T) {
	w := newWorld(t)
	namespaces := w.asAccount().CoreV1().Namespaces()
	w.held("rbac:default can=get:namespaces", "PermissionDenied")
	w.create(rbacV1+"ClusterRole $NS", `rules: [{verbs: [get, list], apiGroups: [''], resources: [namespaces]},
		{verbs: [bind, create], apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, rolebindings]}]`)
	w.bind("RoleBinding b", "ClusterRole $NS", theAccount)

	w.settles("rbac:default can=get:namespaces", "")
	_, err := namespaces.Get(t.Context(), w.ns, metav1.GetOptions{})
	require.NoError(t, err)
	w.held("rbac:default can=get,list:namespaces", "PermissionDenied", "may not list namespaces at cluster scope")
	_, err = namespaces.List(t.Context(), metav1.ListOptions{})
	assert.True(t, apierrors.IsForbidden(err), err)

	w.released("rbac:default can=bind:clusterroles name=cluster-admin")
	_, err = w.asAccount().RbacV1().RoleBindings(w.ns).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "made"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, metav1.CreateOptions{})
	require.NoError(t, err)

	other := server.Namespace(t)
	elsewhere := "rbac:default can=get:ns name=" + other
	w.held(elsewhere, "CrossNamespaceNotAllowed")
	w.policy.AllowCrossNamespace = true
	w.held("rbac:default can=get:namespaces in=*", "PermissionDenied")
	w.held(elsewhere, "PermissionDenied")
	w.bind("RoleBinding "+other+"/b", "ClusterRole $NS", theAccount)
	w.settles(elsewhere, "")
}

func TestCanWithAName(t *testing.T) {
	w := newWorld(t)
	w.held("rbac:default can=get:configmaps name=a", "PermissionDenied", "named a")
	w.create(rbacV1+"Role r", "rules: [{verbs: [get, create], apiGroups: [''], resources: [configmaps, pods/exec], resourceNames: [a]}]")
	w.bind("RoleBinding b", "Role r", theAccount)
	w.settles("rbac:default can=get:configmaps can=create:pods/exec name=a", "")
	w.held("rbac:default can=get:configmaps name=b", "PermissionDenied")
	w.held("rbac:default can=get:configmaps", "PermissionDenied")

	w.held("rbac:default can=create:configmaps name=a", "PermissionDenied")
	_, err := w.asAccount().CoreV1().ConfigMaps(w.ns).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
	assert.True(t, apierrors.IsForbidden(err), err)
}

func TestCanForAUserOrGroup(t *testing.T) {
	t.Parallel()
	for kind, other := range map[string]string{"User": "group", "Group": "user"} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			w.policy.AllowCrossNamespace = true
			const name = `rbac:"oidc:Ann Lee/x@example.com" subject=`
			wanted := name + kind + " can=get:pods"
			refusal := w.held(wanted, "ReviewNotAllowed", "create localsubjectaccessreviews")
			w.fromCommandLine().held(wanted, "PermissionDenied", "oidc:Ann Lee/x@example.com may not get pods in namespace $NS")
			binding := w.bind("RoleBinding b", "ClusterRole cluster-admin", "{kind: "+kind+", name: 'oidc:Ann Lee/x@example.com'}")
			assert.Contains(t, w.fromCommandLine().settles(wanted, "").Evidence, string(binding.GetUID()))
			assert.Equal(t, refusal, w.check(wanted))

			w.runGrant(refusal.Hint)
			w.settles(wanted, "")
			w.held(name+other+" can=get:pods", "PermissionDenied")
			w.held(wanted+" in=kube-public", "ReviewNotAllowed")
			w.runGrant(w.held(wanted+" can=get:nodes", "ReviewNotAllowed", "create subjectaccessreviews").Hint)
			w.settles(wanted+" can=get:nodes", "PermissionDenied")
			w.held(wanted+" in=kube-public", "PermissionDenied")
			w.waiter.Account = "neighbour"
			w.held(wanted, "ReviewNotAllowed")
		})
	}
}

func TestCanAsksWhatConstrainedImpersonationWould(t *testing.T) {
	w := newWorld(t)
	const wanted = "rbac:default can=impersonate:serviceaccount:serviceaccounts can=impersonate-on:serviceaccount:get,impersonate-on:serviceaccount:list:pods"
	w.create(rbacV1+"Role wrong-group", `rules: [{verbs: ['impersonate:serviceaccount'], apiGroups: [''], resources: [serviceaccounts]},
		{verbs: ['impersonate-on:serviceaccount:get', 'impersonate-on:serviceaccount:list'], apiGroups: [''], resources: [pods]},
		{verbs: ['impersonate-on:serviceaccount:create'], apiGroups: [''], resources: [pods], resourceNames: [a]}]`)
	w.bind("RoleBinding a", "Role wrong-group", theAccount)
	w.settles("rbac:default can=impersonate-on:serviceaccount:get:pods", "")
	w.held("rbac:default can=impersonate-on:serviceaccount:create:pods name=a", "PermissionDenied")
	w.held(wanted, "PermissionDenied", "serviceaccounts.authentication.k8s.io")

	w.create(rbacV1+"Role r", "rules: [{verbs: ['impersonate:serviceaccount'], apiGroups: [authentication.k8s.io], resources: [serviceaccounts]}]")
	w.bind("RoleBinding b", "Role r", theAccount)
	w.settles(wanted, "")
}
