package chart_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/internal/policy/store"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/test/chart/release"
)

// meter counts the bytes that lists return.
type meter struct {
	gates.Reader
	bytes atomic.Int64
}

func (m *meter) List(ctx context.Context, o gates.Objects, each func([]byte) error) error {
	return m.Reader.List(ctx, o, func(item []byte) error {
		m.bytes.Add(int64(len(item)))
		return each(item)
	})
}

// removePolicyWebhooks clears away those of earlier tests, which get every policy and have no replica left.
func removePolicyWebhooks(t *testing.T) {
	require.NoError(t, server.Client.DeleteAllOf(t.Context(), &admissionv1.ValidatingWebhookConfiguration{}))
	probe := release.Objects(t, "---\n"+readyPolicy("name: probe, namespace: default", "requires: ['crd:x']"))[0]
	await(t, "no webhook", func() bool { return server.Client.Create(t.Context(), probe.DeepCopy(), client.DryRunAll) == nil })
}

// Not parallel, because the webhooks of other tests would refuse these policies.
func TestLargeStoredPoliciesAreReadOnceForAllPods(t *testing.T) {
	const policies, size, clients = 4, 900 << 10, 40
	namespace := release.New(t, server).Workloads
	removePolicyWebhooks(t)
	for i := range policies {
		var lines []any
		for line := range 64 {
			lines = append(lines, fmt.Sprintf("crd:x%d # %s", line, strings.Repeat("x", size/64)))
		}
		require.NoError(t, server.Client.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "ready.io/v1alpha1", "kind": "ReadyPolicy", "metadata": map[string]any{"namespace": namespace, "name": fmt.Sprint("p", i)},
			"spec": map[string]any{"podSelector": map[string]any{"matchLabels": map[string]any{"app": fmt.Sprint(i)}}, "requires": lines},
		}}))
	}
	live, err := cluster.New(server.Config, nil)
	require.NoError(t, err)
	reader := &meter{Reader: live}
	all, err := store.New(server.Config, reader)
	require.NoError(t, err)

	var pods sync.WaitGroup
	for range clients {
		pods.Go(func() {
			for range 3 {
				chosen, err := all.Choosing(t.Context(), namespace, map[string]string{"app": "1"})
				if assert.NoError(t, err) && assert.Len(t, chosen, 1) {
					assert.Len(t, chosen[0].Spec.Requirements, 64)
				}
			}
		})
	}
	pods.Wait()
	assert.Less(t, reader.bytes.Load(), int64(2*policies*size))
}
