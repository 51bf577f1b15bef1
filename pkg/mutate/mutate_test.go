package mutate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	applier "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/pkg/mutate"
)

var options = mutate.Options{Image: "registry.example.com/gate:1", PullPolicy: corev1.PullIfNotPresent}

type testCase struct {
	Pod, Want      json.RawMessage
	Warning, Error string
	DefaultTimeout metav1.Duration
	PullSecrets    []string
}

func loadCases(t testing.TB) map[string]testCase {
	shared, err := os.ReadFile("testdata/shared.yaml")
	require.NoError(t, err)
	files, err := filepath.Glob("testdata/cases/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	cases := map[string]testCase{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		data, err := yaml.YAMLToJSON(append(bytes.Clone(shared), text...))
		require.NoError(t, err, file)
		var c testCase
		require.NoError(t, json.Unmarshal(data, &c), file)
		cases[strings.TrimSuffix(filepath.Base(file), ".yaml")] = c
	}
	return cases
}

// apply uses the library with which the API server applies a webhook's patch.
func apply(t testing.TB, pod []byte, ops []jsonpatch.Operation) []byte {
	t.Helper()
	if len(ops) == 0 {
		return pod
	}
	encoded, err := json.Marshal(ops)
	require.NoError(t, err)
	patch, err := applier.DecodePatch(encoded)
	require.NoError(t, err)
	patched, err := patch.Apply(pod)
	require.NoError(t, err, "%s\n%s", pod, encoded)
	return patched
}

func exactly(t testing.TB, data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}

func TestPatch(t *testing.T) {
	for name, c := range loadCases(t) {
		t.Run(name, func(t *testing.T) {
			o := options
			o.DefaultTimeout, o.PullSecrets = c.DefaultTimeout.Duration, c.PullSecrets
			ops, warnings, err := mutate.Patch(c.Pod, o)
			if c.Error != "" {
				require.ErrorContains(t, err, c.Error)
				return
			}
			require.NoError(t, err)
			patched := apply(t, c.Pod, ops)
			require.Empty(t, cmp.Diff(exactly(t, c.Want), exactly(t, patched)))
			if c.Warning == "" {
				require.Empty(t, warnings)
			} else {
				require.Len(t, warnings, 1)
				require.Contains(t, warnings[0], c.Warning)
			}

			again, _, err := mutate.Patch(patched, o)
			require.NoError(t, err)
			require.Empty(t, again)
		})
	}
}

func TestPatchRefusesWhatIsNoPod(t *testing.T) {
	for _, text := range []string{"", "null", "[]", "{}", `{"Spec":{}}`, `{"spec":{"containers":7}}`} {
		_, _, err := mutate.Patch([]byte(text), options)
		require.ErrorContains(t, err, "reading the pod", text)
	}
}

func BenchmarkPatch(b *testing.B) {
	pod := loadCases(b)["resources-of-roomiest-container"].Pod
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := mutate.Patch(pod, options); err != nil {
			b.Fatal(err)
		}
	}
}
