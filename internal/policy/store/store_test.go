package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/policy"
)

func readyPolicy(t *testing.T, namespace, name, annotations string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{kind: ReadyPolicy, metadata: {namespace: %s, name: %s, annotations: {%s}},
  spec: {podSelector: {matchLabels: {app: web}}, requires: ["crd:x"]}}`, namespace, name, annotations), object))
	return object
}

const isHook = "helm.sh/hook: pre-upgrade"

func TestAHookOutlastsItsDeletionForAWhile(t *testing.T) {
	kept, now := &hookPolicies{byNamespace: map[string]map[string]hookPolicy{}}, time.Now()
	kept.see(readyPolicy(t, "a", "plain", ""), true, now)
	kept.see(readyPolicy(t, "a", "deleted", isHook), true, now)
	kept.see(readyPolicy(t, "a", "existing", "argocd.argoproj.io/hook: PreSync"), false, now)
	assert.Len(t, kept.in("a", now.Add(hookGrace)), 2)
	assert.Empty(t, kept.in("b", now))
	later := now.Add(2 * hookGrace)
	assert.Len(t, kept.in("a", later), 1)

	kept.doubt(policy.Kind, now)
	kept.dropExpired(later)
	assert.Empty(t, kept.byNamespace)
	assert.Zero(t, kept.size)
}

func TestOneNamespaceCannotFillWhatIsKeptOfHooks(t *testing.T) {
	kept, now := &hookPolicies{byNamespace: map[string]map[string]hookPolicy{}}, time.Now()
	for i := range 200 {
		kept.see(readyPolicy(t, "greedy", fmt.Sprint("p", i), isHook), false, now)
	}
	assert.LessOrEqual(t, kept.size, maxHookBytes)
	kept.see(readyPolicy(t, "other", "p", isHook), false, now)
	assert.Len(t, kept.in("other", now), 1)
}

func TestSnapshotsStayWithinTheirLimit(t *testing.T) {
	kept := newSnapshots()
	for i := range 100 {
		kept.put(fmt.Sprint(i%50), snapshot{size: maxNamespaceBytes})
		require.LessOrEqual(t, kept.size, maxKeptBytes)
	}
	assert.Equal(t, kept.byNamespace.Len()*(maxNamespaceBytes+snapshotOverhead), kept.size)
	_, found := kept.get("49")
	assert.True(t, found)
}

func TestOnlyThePoliciesThatChooseAPodCountTowardsItsLimit(t *testing.T) {
	var stored policy.Object
	text, err := readyPolicy(t, "a", "p", "").MarshalJSON()
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &stored))
	web, db := choice{pod: map[string]string{"app": "web"}}, choice{pod: map[string]string{"app": "db"}}
	for range 500 {
		web.consider(policy.Stored(stored))
		db.consider(policy.Stored(stored))
	}
	_, err = web.finish()
	assert.ErrorContains(t, err, "more than 1 MiB")
	_, err = db.finish()
	assert.NoError(t, err)
}
