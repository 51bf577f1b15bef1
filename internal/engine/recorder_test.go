package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

func TestASecondGroupForANameIsNoticed(t *testing.T) {
	t.Parallel()
	absent := gates.Bind(requires.Requirement{Kind: requires.Absent, Resource: "podtemplates", Name: "x"}, gates.Waiter{}, gates.Policy{})
	f := follow(t, newEngine(t, server.Config, nil), metav1.NamespaceDefault, absent)
	require.Empty(t, f.until(holds).Results[requirement].Notes)

	var crd unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: podtemplates.example.com}, spec: {group: example.com, scope: Namespaced, names: {plural: podtemplates, kind: PodTemplate},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`), &crd))
	require.NoError(t, server.Client.Create(t.Context(), &crd))
	f.until(func(s Status) bool { return len(s.Results[requirement].Notes) > 0 })
}
