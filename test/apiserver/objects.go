package apiserver

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// Create creates the objects of a YAML manifest and returns the last.
// The namespace is their default, and $NS in the text stands for it.
func (s *Server) Create(t testing.TB, namespace, manifest string) (last *unstructured.Unstructured) {
	t.Helper()
	for document := range strings.SplitSeq(strings.ReplaceAll(manifest, "$NS", namespace), "\n---\n") {
		last = &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), last))
		last.SetNamespace(cmp.Or(last.GetNamespace(), namespace))
		require.NoError(t, s.Client.Create(t.Context(), last))
	}
	return last
}

// ConfigMap creates an empty ConfigMap, the cheapest thing to wait for.
func (s *Server) ConfigMap(t testing.TB, namespace, name string, labels map[string]string) *corev1.ConfigMap {
	t.Helper()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	require.NoError(t, s.Client.Create(t.Context(), configMap))
	return configMap
}

// Rule allows verbs on resources of the core group. Both are lists with commas.
func Rule(verbs, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Verbs: strings.Split(verbs, ","), Resources: strings.Split(resources, ",")}
}

// Grant gives a group of users rights in a namespace, or in all if it is empty, and returns once the authorizer knows.
func (s *Server) Grant(t testing.TB, group, namespace string, rules ...rbacv1.PolicyRule) {
	t.Helper()
	if len(rules) == 0 {
		return
	}
	meta := metav1.ObjectMeta{Namespace: namespace, GenerateName: "grant-"}
	role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}
	require.NoError(t, s.Client.Create(t.Context(), role))
	ref, subjects := rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: group}}
	var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	if namespace == "" {
		binding = &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
	}
	require.NoError(t, s.Client.Create(t.Context(), binding))

	resource, subresource, _ := strings.Cut(rules[0].Resources[0], "/")
	granted := &authorizationv1.ResourceAttributes{
		Namespace: namespace, Verb: rules[0].Verbs[0], Group: rules[0].APIGroups[0], Resource: resource, Subresource: subresource,
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{Groups: []string{group}, ResourceAttributes: granted}}
		assert.NoError(c, s.Client.Create(t.Context(), review))
		assert.True(c, review.Status.Allowed)
	}, patience, 10*time.Millisecond)
}
