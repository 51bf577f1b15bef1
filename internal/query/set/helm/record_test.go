package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pack(t *testing.T, manifest string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	require.NoError(t, json.NewEncoder(w).Encode(struct{ Name, Manifest string }{"shop", manifest}))
	require.NoError(t, w.Close())
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}

const manifest = "---\n# Source: empty.yaml\n---\nkind: A\n--- # b\nkind: List\nitems: [{kind: B}]\n---\nkind: IPList\nitems: 3\n"

func TestObjectsAreFoundInEveryFormThatHelmInstalls(t *testing.T) {
	var objects []string
	_, err := Read(t.Context(), pack(t, manifest), func(o []byte, _ bool) { objects = append(objects, string(o)) })
	require.NoError(t, err)
	assert.Equal(t, []string{`{"kind":"A"}`, `{"kind":"B"}`, `{"items":3,"kind":"IPList"}`}, objects)
}

func TestARecordPastALimitIsRefusedAndNothingIsQuoted(t *testing.T) {
	for text, want := range map[string]error{
		"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 600) + "]": errTooLarge,
		"# Source: shop/charts/" + strings.Repeat("x", maxDescription+1) + "/templates/a.yaml": errTooWordy,
		"a: " + strings.Repeat("x", maxDocument):                                               errTooLong,
		"a: &a [*a]":                                                                           errTooLarge,
		"kind: A\nlabels: &a {a: b}\nselector: *a":                                             nil,
		"password: [hunter2":                                                                   errDamaged,
		strings.Repeat("x", maxRecord):                                                         errTooLarge,
		"a: [" + strings.Repeat("1,", maxMarks) + "]":                                          errTooDense,
	} {
		_, err := Read(t.Context(), pack(t, text), func([]byte, bool) {})
		assert.Equal(t, want, err)
	}
}

func TestADamagedRecordNeverLosesAnObjectInSilence(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(1, 2)), pack(t, manifest)
	for range 2000 {
		record := bytes.Clone(whole)
		if at := random.IntN(len(record)); random.IntN(2) == 0 {
			record = record[:at]
		} else {
			record[at] = byte(random.Uint32())
		}
		objects := 0
		if _, err := Read(t.Context(), record, func([]byte, bool) { objects++ }); err == nil {
			require.Equal(t, 3, objects, "%s", record)
		}
	}
}
