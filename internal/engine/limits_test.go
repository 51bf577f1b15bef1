package engine

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/internal/query"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

func ofScript(t *testing.T, namespace, text string) query.Query {
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	return query.Bind(parsed[0], query.Waiter{Namespace: namespace}, query.Policy{})
}

func TestOneTenantsSetsLeaveRoomForAnothers(t *testing.T) {
	t.Parallel()
	memory := budget.New(budget.Limits{Kept: 100 * RequirementBytes, Shared: 8 << 20, Alone: 32 << 20})
	require.True(t, memory.Keep("its pods", budget.Claim{Namespace: "busy", Bytes: 74 * RequirementBytes}))
	e := newEngineWith(t, server.Config, nil, Options{Budget: memory})
	late := follow(t, e, "busy", ofPod(t, "a", "namespace:a"))
	assert.True(t, late.until(because("TooManyRequirements")).OverLimit)
	small := follow(t, e, "small", ofPod(t, "b", "object:configmaps/*"))
	assert.False(t, small.until(blocked).OverLimit)

	late.Close()
	small.Close()
	assert.Equal(t, []any{"its pods"}, memory.Owners())
}

func TestAnObjectPastTheLimitBlocksUntilItShrinks(t *testing.T) {
	t.Parallel()
	ns, labels := server.Namespace(t), map[string]string{"app": "web"}
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "web"}}
	d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "web", Args: make([]string, 50_000)}}
	require.NoError(t, server.Client.Create(t.Context(), d))
	e := newEngineWith(t, server.Config, nil, Options{Budget: budget.New(budget.Limits{Kept: 1 << 20, Shared: 1 << 20, Alone: 2 << 20})})
	var waiters []follower
	for _, text := range []string{"deployment:web", "deployment:*", "object:deployments/web condition=Available"} {
		waiters = append(waiters, follow(t, e, ns, ofPod(t, ns, text)))
	}
	for _, f := range waiters {
		assert.Contains(t, f.until(because("TooLarge")).Results[requirement].Message, "more than the 2 MiB")
	}

	d.Spec.Template.Spec.Containers[0].Args = make([]string, 20_000) // past the namespace's share, but not the limit
	require.NoError(t, server.Client.Update(t.Context(), d))
	for _, f := range waiters {
		f.until(func(s Status) bool { return blocked(s) && s.Results[requirement].Reason != "TooLarge" })
	}
}

func TestAReleaseThatUnpacksPastTheLimitIsNotDecoded(t *testing.T) {
	t.Parallel()
	e := newEngineWith(t, server.Config, nil, Options{Budget: budget.ForMemory(256 << 20)})
	for size, reason := range map[int]string{20_000_000: "TooLarge", 5_000_000: "ReleaseUnreadable", 3_000_000: "TooLarge", 1_000_000: "NotFound"} {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		record := json.NewEncoder(zip)
		record.SetEscapeHTML(false)
		manifest := "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: " + strings.Repeat("<", size) + "}}"
		require.NoError(t, record.Encode(struct{ Name, Manifest string }{"shop", manifest}))
		require.NoError(t, zip.Close())
		ns := server.Namespace(t)
		require.NoError(t, server.Client.Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "shop", Labels: map[string]string{"owner": "helm", "name": "shop", "version": "1", "status": "deployed"}},
			Data:       map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed.Bytes())},
		}))
		got := follow(t, e, ns, ofScript(t, ns, "helm:shop")).until(func(s Status) bool { return s.Complete }).Results[requirement]
		assert.Contains(t, got.Reason+got.Message, reason, "%d bytes", size)
	}
}

func TestChecksThatWaitForMemoryHoldNoWorkerOfOthers(t *testing.T) {
	t.Parallel()
	e := newEngineWith(t, server.Config, nil, Options{Budget: budget.New(budget.Limits{Kept: 1 << 20, Shared: 1 << 20, Alone: 2 << 20})})
	mended := make(chan struct{})
	var large []follower
	for i := range 2 * newLanes()[immediate].Workers {
		large = append(large, follow(t, e, fmt.Sprint(i), query.Plain(fmt.Sprint(i), func(ctx context.Context, _ gates.Reader) gates.Result {
			if budget.Need(ctx, 1<<20) == nil {
				select {
				case <-mended:
				case <-ctx.Done():
				}
			}
			return gates.Holds()
		})))
	}
	ns := server.Namespace(t)
	follow(t, e, ns, exists(ns, "missing")).until(blocked)
	for _, f := range large {
		assert.False(t, f.Sync().Complete, "the answer of a check that was stopped")
	}
	close(mended)
	for _, f := range large {
		f.until(holds)
	}
}
