package policy

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

func stored(name string, list ...string) Object {
	o := Object{TypeMeta: metav1.TypeMeta{Kind: Kind}, ObjectMeta: metav1.ObjectMeta{Name: name}}
	o.Spec.PodSelector, o.Spec.Requires = &metav1.LabelSelector{}, list
	return o
}

func TestALargePolicyIsRefusedWhenWrittenAndSmallWhenRead(t *testing.T) {
	padded := stored("padded", slices.Repeat([]string{"crd:x # " + strings.Repeat("x", 14<<10)}, 64)...)
	_, err := Compile(padded)
	assert.ErrorContains(t, err, "the policy has 896 KiB with its annotations, and the limit is 64")
	read := Stored(padded)
	require.NoError(t, read.Invalid)
	assert.Equal(t, []string{"crd:x"}, spelled(read.Spec.Requirements))
	assert.Less(t, read.Size(), 4<<10)
}

func TestRequirementsAddUpAndThePodsOwnSettingsWin(t *testing.T) {
	a, b := stored("a", "svc:db", "crd:x"), stored("b", "service:db, tcp:cache:6379")
	a.Spec.Timeout, a.Spec.Mode, b.Spec.Timeout = new(intstr.FromInt32(60)), "scheduling", new(intstr.FromString("5m"))
	b.Kind, b.Spec.NamespaceSelector = ClusterKind, &metav1.LabelSelector{}
	chosen := []Policy{Stored(a), Stored(b)}
	merged, err := Merge(map[string]string{names.Requires: "[crd:x]", names.Mode: "init"}, chosen)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		names.Requires: "crd:x\n# from ReadyPolicy a\nservice:db\n# from ClusterReadyPolicy b\ntcp:cache:6379", names.Timeout: "60", names.Mode: "init",
	}, merged)
	assert.Equal(t, []string{"ReadyPolicy a", "ClusterReadyPolicy b"}, Sources(merged[names.Requires]))
	assert.Equal(t, []string{"service:db", "tcp:cache:6379"}, Added(merged[names.Requires]))

	assert.ErrorContains(t, Stored(stored("broken", "typo")).Invalid, "spec.requires[0]")
}

func TestMergingLosesNothingAndIsIdempotent(t *testing.T) {
	spellings := []string{"crd:a", "CRD:a", "http://web/a,b", "http://web,crd:b", `["svc:a", "svc:b"]`, "- job:m once=true # why", `object:a/b cel="kind == '#'"`, "pod:a=b, c=d", "crd:c\r\n"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() string { return spellings[random.IntN(len(spellings))] }
	for range 500 {
		own, first, second := pick(), pick(), pick()
		chosen := []Policy{Stored(stored("a", first)), Stored(stored("b", second))}
		merged, err := Merge(map[string]string{names.Requires: own}, chosen)
		require.NoError(t, err)
		got, err := requires.Parse(merged[names.Requires])
		require.NoError(t, err)
		for _, text := range []string{own, first, second} {
			want, _ := requires.Parse(text)
			require.Subset(t, spelled(got), spelled(want), strings.Join([]string{own, first, second}, " | "))
		}
		again, err := Merge(merged, chosen)
		require.NoError(t, err)
		require.Equal(t, merged, again)
	}
}
