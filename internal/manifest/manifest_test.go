package manifest_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	kubeyaml "sigs.k8s.io/yaml"

	"ready.io/readygate/internal/manifest"
)

func load(text string) ([]manifest.Object, error) {
	return manifest.Objects(manifest.Stdin, strings.NewReader(text))
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	const (
		a, b  = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}`
		clean = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":           clean,
		"Windows":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          wide,
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n",
		"JSON stream":     "\ufeff" + a + "\n" + b,
		"JSON documents":  a + "\n---\n" + b,
		"List":            `{"apiVersion":"v1","kind":"List","items":[` + a + "," + b + "]}",
		"merge key":       "apiVersion: v1\nkind: List\nitems:\n- &a " + a + "\n- {<<: *a, metadata: {name: b}}",
		"typed List":      "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]",
	} {
		objects, err := load(text)
		require.NoError(t, err, name)
		assert.Equal(t, "[ConfigMap a ConfigMap b]", fmt.Sprint(objects), name)
	}

	for text, cause := range map[string]string{
		"":                                      "holds no object",
		"just words":                            "line 1: this is plain text",
		"[]":                                    "line 1: not a Kubernetes object",
		"# nothing":                             "holds no object",
		clean + "---\nkind: Pod":                "line 11: an object needs a kind and an apiVersion",
		"apiVersion: v1\nkind: Pod":             "no metadata.name",
		strings.Repeat("#", manifest.MaxSize+1): "limit of 32 MiB",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestOneHugeValueIsRefusedBeforeItIsBuilt(t *testing.T) {
	for _, text := range []string{
		"kind: List\nitems: [" + strings.Repeat("a,", 15<<20) + "]",
		"data:\n" + strings.Repeat("-\n", 2<<20),
		`{"kind": "List", "items": [[` + strings.Repeat("1,", 2<<20) + "1]]}",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, "more than a million values")
	}
}

func FuzzObjects(f *testing.F) {
	for _, seed := range []string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "apiVersion: v1\nitems:\n- metadata: {name: a}\nkind: PodList", `{"kind": "List", "items": [{}]} 1`, "apiVersion: v1\nkind: List\nitems: [null, {kind: List}]", "a: &a [*a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := load(text)
		assert.Equal(t, err != nil, len(objects) == 0)
		for _, o := range objects {
			assert.NotEmpty(t, o.Kind)
			assert.True(t, json.Valid(o.JSON))
		}
	})
}

func TestValuesAreReadAsKubectlReadsThem(t *testing.T) {
	const head = "apiVersion: v1\nkind: A\nmetadata: &m {name: a}\nspec: "
	for _, text := range []string{
		head + "[yes, Off, n, 'yes', !!str on, true, ~, '', 0644, 0x1F, 1_000, 1e3, 1.10, 1:30, 2026-01-02, !!binary aGk=, 9007199254740993]",
		head + "{80: a, on: b, c: {<<: *m, name: b}, d: {<<: [*m, {name: c, e: f}]}}",
		`{"apiVersion": "v1", "kind": "AllowList", "metadata": {"name": "a"}, "items": {"items": ["yes", "1", "null", "", 1.5, false, null, {}]}}`,
		"apiVersion: v1\nitems:\n- a\nkind: NoListAtAll\nmetadata: {name: a}",
		"apiVersion: v1\nkind: AllowList\nspec: 'a\nitems:\n- b\nc'\nitems:\nmetadata: {name: a}",
	} {
		want, err := kubeyaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		objects, err := load(text)
		require.NoError(t, err, text)
		assert.Equal(t, string(want), string(objects[0].JSON))
	}
}

func TestEachItemIsVisitedOnceAtItsLine(t *testing.T) {
	const list = "apiVersion: v1\nitems:\n%skind: PodList\n"
	for name, text := range map[string]string{
		"kubectl's":          fmt.Sprintf(list, "- id: x\n  s:\n  - 1\n# why\n\n- id: x\n-\n  id: x\n"),
		"indented":           fmt.Sprintf(list, "  - id: x\n  - id: x\n"),
		"several":            fmt.Sprintf(list+"---\n"+list+"--- # c\n"+list, "- id: x\n", "- id: x\n", "- id: x\n"),
		"alias across items": fmt.Sprintf(list, "- id: x\n- {id: x, a: &a b}\n- {id: x, a: *a}\n"),
		"dash in a string":   fmt.Sprintf(list, "- id: x\n- id: x\n  s: 'a\n- b'\n- id: x\n"),
		"JSON, then YAML":    "{\"items\": [\n{\"id\": 1},\n{\"id\": 1}], \"kind\": \"PodList\"}\n---\n{kind: Pod, id: x}",
	} {
		var want, got []string
		for i, line := range strings.Split(text, "\n") {
			if strings.Contains(line, "id") {
				want = append(want, fmt.Sprint("Pod", i+1))
			}
		}
		require.NoError(t, manifest.Read(manifest.Stdin, strings.NewReader(text), func(n *yaml.Node) {
			got = append(got, fmt.Sprint(manifest.AsMapping(n).Text("kind"), manifest.AsMapping(n).Get("id").Line))
		}), name)
		assert.Equal(t, want, got, name)
	}
}

func TestAListIsNotHeldInMemoryAsNodes(t *testing.T) {
	const items = 20_000
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, text := range []string{
		"apiVersion: v1\nitems:\n" + strings.Repeat("- kind: Pod\n  metadata:\n    name: a\n", items) + "kind: List\n",
		`{"items": [` + strings.Repeat(`{"kind": "Pod", "metadata": {"name": "a"}},`, items) + `{}], "kind": "List"}`,
	} {
		before, visited := liveBytes(), 0
		require.NoError(t, manifest.Read(manifest.Stdin, strings.NewReader(text), func(*yaml.Node) {
			visited++
			if visited == items/2 {
				assert.Less(t, liveBytes()-before, 5*len(text))
			}
		}))
		assert.GreaterOrEqual(t, visited, items)
	}
}
