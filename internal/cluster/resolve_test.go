package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/pkg/gates"
)

func TestResolveAsKubectlDoes(t *testing.T) {
	cluster, _ := connect(t)
	for want, spellings := range map[string][]string{
		"/v1, Resource=pods":                                {"pods", "pod", "Pod", "PODS", "po", "pods.v1", "pods.v1."},
		"apps/v1, Resource=deployments":                     {"deploy", "deploy.apps", "Deployment.apps", "deployments.v1.apps"},
		"/v1, Resource=events":                              {"events", "ev"},
		"events.k8s.io/v1, Resource=events":                 {"events.events.k8s.io", "events.events"},
		"autoscaling/v2, Resource=horizontalpodautoscalers": {"hpa"},
		"autoscaling/v1, Resource=horizontalpodautoscalers": {"hpa.v1.autoscaling"},
		"storage.k8s.io/v1, Resource=storageclasses":        {"storageclass.storage", "sc.v1.storage"},
	} {
		for _, spelling := range spellings {
			found, err := cluster.Resolve(t.Context(), spelling)
			require.NoError(t, err, spelling)
			assert.Equal(t, want, found[0].String(), spelling)
			assert.Equal(t, found[0].Kind != "StorageClass", found[0].Namespaced, spelling)
		}
	}
	for _, unknown := range []string{"", "pdos", "pods.apps", "deployments.v9.apps", "deployments.app", "pods/log"} {
		_, err := cluster.Resolve(t.Context(), unknown)
		assert.ErrorIs(t, err, gates.ErrUnknownResource, unknown)
	}
}

func TestResolveWhileSomeDiscoveryFails(t *testing.T) {
	serving := func(group, resource string, shortNames ...string) groupVersion {
		return groupVersion{GroupVersion: schema.GroupVersion{Group: group, Version: "v1"}, resources: []apidiscoveryv2.APIResourceDiscovery{
			{Resource: resource, ShortNames: shortNames, ResponseKind: &metav1.GroupVersionKind{Kind: "Kind"}},
		}}
	}
	silent := serving("silent.example.com", "widgets")
	silent.stale = true
	served := []groupVersion{serving("a.example.com", "gadgets", "things"), serving("b.example.com", "things"), silent, serving("c.example.com", "widgets")}

	for typed, group := range map[string]string{"gadgets": "a.example.com", "things": "b.example.com", "widgets.c.example.com": "c.example.com"} {
		found, err := resolve(served, typed)
		require.NoError(t, err, typed)
		assert.Equal(t, group, found[0].Group)
	}
	for typed, unknown := range map[string]bool{"widgets": false, "widgets.silent.example.com": false, "others": true} {
		_, err := resolve(served, typed)
		require.ErrorContains(t, err, "discovery of silent.example.com/v1 is failing", typed)
		if unknown {
			assert.ErrorIs(t, err, gates.ErrUnknownResource, typed)
		} else {
			assert.NotErrorIs(t, err, gates.ErrUnknownResource, typed)
		}
	}
}

func TestResolveAllNamesEachResourceOnce(t *testing.T) {
	cluster, _ := connect(t)
	for typed, want := range map[string][]string{
		"ev": {"events", "events.events.k8s.io"}, "events.v1": {"events"}, "events.events": {"events.events.k8s.io"},
		"hpa": {"horizontalpodautoscalers.autoscaling"},
	} {
		all, err := cluster.Resolve(t.Context(), typed)
		require.NoError(t, err, typed)
		var got []string
		for _, resource := range all {
			got = append(got, resource.GroupResource().String())
		}
		assert.Equal(t, want, got, typed)
	}
}
