package policy

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/requires"
)

func stored(name, app string, list ...string) v1alpha1.ReadyPolicy {
	return v1alpha1.ReadyPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       v1alpha1.ReadyPolicySpec{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, Requires: list},
	}
}

func selectingWeb(all ...v1alpha1.ReadyPolicy) ([]Policy, error) {
	return Selecting(map[string]string{"app": "web"}, func(each func([]byte) error) error {
		for _, p := range all {
			item, err := json.Marshal(p)
			if err := errors.Join(err, each(item)); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestOnlyThePoliciesThatChooseAPodCountTowardsItsLimit(t *testing.T) {
	padded := func(app string) []v1alpha1.ReadyPolicy {
		return slices.Repeat([]v1alpha1.ReadyPolicy{stored("padded", app, "crd:x # "+strings.Repeat("x", 10<<10))}, 110)
	}
	chosen, err := selectingWeb(append(padded("db"), stored("a", "web", "crd:y"))...)
	require.NoError(t, err)
	assert.Len(t, chosen, 1)
	_, err = selectingWeb(padded("web")...)
	assert.ErrorContains(t, err, "more than 1 MiB")
}

func TestRequirementsAddUpAndThePodsOwnSettingsWin(t *testing.T) {
	a, b := stored("a", "web", "svc:db", "crd:x"), stored("b", "web", "service:db, tcp:cache:6379")
	a.Spec.Timeout, a.Spec.Mode, b.Spec.Timeout = new(intstr.FromInt32(60)), "scheduling", new(intstr.FromString("5m"))
	chosen, err := selectingWeb(b, stored("broken-elsewhere", "db", "typo"), a)
	require.NoError(t, err)
	merged, err := Merge(map[string]string{names.Requires: "[crd:x]", names.Mode: "init"}, chosen)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		names.Requires: "crd:x\n# from ReadyPolicy a\nservice:db\n# from ReadyPolicy b\ntcp:cache:6379", names.Timeout: "60", names.Mode: "init",
	}, merged)
	assert.Equal(t, []string{"a", "b"}, Sources(merged[names.Requires]))

	_, err = selectingWeb(stored("broken", "web", "typo"))
	assert.ErrorContains(t, err, "ReadyPolicy broken: spec.requires[0]")
}

func TestMergingLosesNothingAndIsIdempotent(t *testing.T) {
	spellings := []string{"crd:a", "CRD:a", "http://web/a,b", "http://web,crd:b", `["svc:a", "svc:b"]`, "- job:m once=true # why", `object:a/b cel="kind == '#'"`, "pod:a=b, c=d", "crd:c\r\n"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() string { return spellings[random.IntN(len(spellings))] }
	for range 500 {
		own, first, second := pick(), pick(), pick()
		chosen, err := selectingWeb(stored("a", "web", first), stored("b", "web", second))
		require.NoError(t, err)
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
