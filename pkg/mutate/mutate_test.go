package mutate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/pkg/mutate"
	"ready.io/readygate/test/pods"
)

var options = mutate.Options{Image: "registry.example.com/gate:1", PullPolicy: corev1.PullIfNotPresent,
	ProtocolsImage: "registry.example.com/gate-protocols:1", AllowAppAccess: true}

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
			if c.Error != "" {
				_, _, err := mutate.Patch(c.Pod, o)
				require.ErrorContains(t, err, c.Error)
				return
			}
			patched, warnings := pods.InjectJSON(t, c.Pod, o)
			require.Empty(t, cmp.Diff(exactly(t, c.Want), exactly(t, patched)))
			pods.AssertWarning(t, c.Warning, warnings)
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
