package readiness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// family is an entry of testdata: a kind, and its objects in three states or more. Its own fields are their defaults.
type family struct {
	sample
	Name    string `json:"name"`
	BuiltIn bool   `json:"builtIn"`
	// Schema is that of the CRD, which by default declares an open status. Printed has types of condition, and paths.
	Schema  fields   `json:"schema"`
	Printed []string `json:"printed"`

	Fresh   *sample  `json:"fresh"`
	Working *sample  `json:"working"`
	Broken  *sample  `json:"broken"`
	More    []sample `json:"more"`
}

// sample is an object at generation 2. Want is STATE or STATE/REASON, and Says is a part of what a reader is told.
type sample struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   fields `json:"metadata"`
	Spec       fields `json:"spec"`
	Status     any    `json:"status"`
	Want       string `json:"want"`
	Says       string `json:"says"`
}

var now = time.Date(2030, 1, 1, 0, 0, 10, 0, time.UTC)

// decode reads whole numbers as int64, as a client does.
func decode(t testing.TB, text string, into any) {
	t.Helper()
	data, err := yaml.YAMLToJSONStrict([]byte(text))
	require.NoError(t, err, text)
	require.NoError(t, json.Unmarshal(data, into))
}

func families(t testing.TB, file string) (all []family) {
	data, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &[]family{}))
	decode(t, string(data), &all)
	return all
}

func (f family) samples() []sample {
	working := *f.Working
	working.Want = string(Ready)
	return append([]sample{*f.Fresh, working, *f.Broken}, f.More...)
}

func (f family) input(t testing.TB, s sample) Input {
	object := &unstructured.Unstructured{Object: fields{}}
	object.SetAPIVersion(cmp.Or(s.APIVersion, f.APIVersion, "example.com/v1"))
	object.SetKind(cmp.Or(s.Kind, f.Kind, "Widget"))
	metadata := fields{"name": "w", "namespace": "shop", "generation": int64(2)}
	for _, given := range []fields{f.Metadata, s.Metadata} {
		for name, value := range given {
			metadata[name] = value
		}
	}
	object.Object["metadata"] = metadata
	if s.Spec != nil {
		object.Object["spec"] = s.Spec
	} else if f.Spec != nil {
		object.Object["spec"] = f.Spec
	}
	if s.Status != nil {
		object.Object["status"] = s.Status
	}
	in := Input{Object: object, Now: now}
	in.Resource.Group, in.Resource.Resource = object.GroupVersionKind().Group, strings.ToLower(object.GetKind())+"s"
	if !f.BuiltIn {
		in.CRD = f.definition(t, nil)
	}
	return in
}

func (f family) definition(t testing.TB, annotations map[string]string) *Definition {
	var columns []column
	for _, path := range f.Printed {
		if !strings.HasPrefix(path, ".") {
			path = fmt.Sprintf(`.status.conditions[?(@.type == "%s")].status`, path)
		}
		columns = append(columns, column{Name: "Status", JSONPath: path})
	}
	schema := f.Schema
	if schema == nil {
		schema = fields{"properties": fields{"status": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}
	}
	version := fields{"name": "v1", "additionalPrinterColumns": columns, "schema": fields{"openAPIV3Schema": schema}}
	crd, err := json.Marshal(fields{"metadata": fields{"annotations": annotations}, "spec": fields{"versions": []any{version}}})
	require.NoError(t, err)
	definition, err := DefinitionOf(crd, "v1")
	require.NoError(t, err)
	return definition
}

// widget takes the YAML of a sample, without its braces.
func widget(t testing.TB, text string) Input {
	var s sample
	decode(t, "{"+text+"}", &s)
	return family{}.input(t, s)
}

func told(a Answer) string {
	all := strings.Join([]string{a.Message, a.Code, a.Detail, a.Hint, a.DetailedHint}, " ")
	for _, other := range a.Also {
		all += "\n" + told(other)
	}
	return all
}

// expect judges, and takes want as a sample does.
func expect(t *testing.T, in Input, want string, says ...string) Answer {
	t.Helper()
	answer := Judge(t.Context(), in)
	got := string(answer.State)
	if strings.Contains(want, "/") {
		got += "/" + answer.Reason
	}
	assert.Equal(t, want, got, "%v\n%s", in.Object.Object, told(answer))
	for _, part := range says {
		assert.Contains(t, told(answer), part)
	}
	return answer
}

func TestFreshWorkingAndBrokenObjects(t *testing.T) {
	for _, f := range slices.Concat(families(t, "signs.yaml"), families(t, "rules.yaml")) {
		t.Run(cmp.Or(f.Name, f.Kind), func(t *testing.T) {
			require.True(t, f.Fresh != nil && f.Working != nil && f.Broken != nil, "a family needs all three")
			require.NotEqual(t, string(Ready), f.Broken.Want)
			for _, s := range f.samples() {
				if answer := expect(t, f.input(t, s), s.Want, s.Says); answer.State != Ready {
					assert.NotContains(t, []string{answer.Reason, answer.Message, answer.Hint}, "", told(answer))
				}
			}
		})
	}
}

func TestEveryRuleIsTestedAndNeeded(t *testing.T) {
	assert.LessOrEqual(t, len(rules()), 60, "prefer a general sign")
	inputs := map[*rule][]Input{}
	for _, f := range families(t, "rules.yaml") {
		for _, s := range f.samples() {
			in := f.input(t, s)
			r := ruleFor(in.Resource.Group, in.Object.GetKind())
			inputs[r] = append(inputs[r], in)
		}
	}
	for _, r := range rules() {
		assert.Equal(t, r.Idle != nil, r.IdleSays != "", r.Kinds)
		assert.True(t, slices.ContainsFunc(inputs[r], func(in Input) bool {
			return Judge(t.Context(), in).State != newSubject(in).withoutRule().State
		}), "no case shows that the general signs get %s %v wrong", r.Group, r.Kinds)

		for _, e := range []*expression{r.NeedsNoStatus, r.Idle, r.Failed, r.InProgress, r.Current} {
			if e == nil || e.text == "false" {
				continue
			}
			_, err := e.compiled()
			require.NoError(t, err, e.text)
			assert.True(t, slices.ContainsFunc(inputs[r], func(in Input) bool {
				held, _ := e.holds(t.Context(), in.Object.Object)
				return held
			}), "no case makes this true: %s", e.text)
		}
	}
}

func TestTheDocsListTheKindsWithRules(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/concepts/readiness.md")
	require.NoError(t, err)
	_, table, _ := strings.Cut(string(page), "## Built-in rules")
	table, _, _ = strings.Cut(table, "\n## ")
	var listed, ruled []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(.+)` \\| (.+) \\|$").FindAllStringSubmatch(table, -1) {
		for kind := range strings.SplitSeq(row[2], ", ") {
			listed = append(listed, row[1]+" "+kind)
		}
	}
	for _, r := range rules() {
		kinds := r.Kinds
		if kinds == nil {
			kinds = []string{"every kind"}
		}
		for _, kind := range kinds {
			if r.NeedsNoStatus != nil {
				kind += "†"
			}
			ruled = append(ruled, cmp.Or(r.Group, "core")+" "+kind)
		}
	}
	assert.ElementsMatch(t, ruled, listed)
}

func TestALeaseIsReadyUntilItRunsOut(t *testing.T) {
	in := family{BuiltIn: true}.input(t, sample{APIVersion: "coordination.k8s.io/v1", Kind: "Lease",
		Spec: fields{"holderIdentity": "a", "renewTime": now.Format(time.RFC3339), "leaseDurationSeconds": int64(15)}})
	in.Now = expect(t, in, "ready").ExpiresAt
	assert.Equal(t, now.Add(15*time.Second), in.Now)
	expect(t, in, "not yet/LeaseNotHeld")
}

func TestWithoutItsCRDOnlyAPlainSignPasses(t *testing.T) {
	for status, want := range map[string]string{"null": "unknown", "{phase: Running}": "ready", "{phase: Failed}": "not yet"} {
		in := widget(t, "apiVersion: gateway.networking.k8s.io/v1, status: "+status)
		in.CRD, in.CRDUnread = nil, true
		expect(t, in, want)
	}
}

func BenchmarkJudge(b *testing.B) {
	for _, file := range []string{"signs.yaml", "rules.yaml"} {
		var inputs []Input
		for _, f := range families(b, file) {
			inputs = append(inputs, f.input(b, *f.Working), f.input(b, *f.Broken))
		}
		b.Run(file, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				Judge(context.Background(), inputs[i%len(inputs)])
			}
		})
	}
}
