package requires_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

func TestWhereAURLEnds(t *testing.T) {
	for text, want := range map[string]string{
		"http://web/healthz,crd:foo":                "http://web/healthz\ncrd:foo",
		"http://web:80;,CRD: foo":                   "http://web:80\ncrd:foo",
		"http://a/x,y,https://b;dns:c,":             "http://a/x,y\nhttps://b\ndns:c",
		"http://a/,http://b status=204":             "http://a/\nhttp://b status=204",
		"http://a/,object:pvc/b exists=true":        "http://a/\nobject:pvc/b exists=true",
		`http://a/,pod:"tier in (a,b)" min=2`:       "http://a/\npod:\"tier in (a,b)\" min=2",
		`["http://a/,crd:b"]`:                       "http://a/\ncrd:b",
		"http://a/?next=http://b":                   "",
		"http://a/?q=a,size:2":                      "",
		"http://a/?q=a,job:Not_A_Name":              "",
		"http://a/?q=a,crd:b,c":                     "",
		"http://a/?q=a%2Ccrd:b":                     "",
		"http://a/?q=a,crd:b status=204":            "",
		"http://a/1,2:3;key=4":                      "",
		"http://user:a,dns:b@web/":                  "",
		`http:"//a/,crd:b"`:                         "",
		"http://a/?q=a,crd:b insecure=false":        `http:"//a/?q=a,crd:b"`,
		strings.Repeat("http://a,", 1800):           "http://a",
		"http://a/" + strings.Repeat(",crd:b", 600): "http://a/\ncrd:b",
	} {
		if want == "" {
			want = text
		}
		got, err := requires.Parse(text)
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, spell(got), text)
		}
	}
	_, err := requires.Parse(strings.Repeat("http://%,", 1800))
	assert.Error(t, err, "and without trying every way to cut it")
}

func TestASplitInAQueryIsWarnedOf(t *testing.T) {
	for text, want := range map[string]string{
		"http://a/x,crd:b":             "",
		"http://a/?q=x, crd:b":         "",
		"http://a/x,http://b/?q":       "",
		"http://a/?token=hunter2,po:b": `ready.io/requires: line 1, column 24: the "," in this URL's query or fragment ends the URL, since pod: follows; write %2C to keep it in the URL`,
		"http://a/#hunter2;crd:b":      "write %3B",
		"http://a/?q=a,size:2":         "",
		"http://a/?hunter2,servcie:b":  "so it is part of the URL",
		"http://a/?hunter2,status=204": "so it is part of the URL",
	} {
		spec, err := requires.FromAnnotations(map[string]string{"ready.io/requires": text})
		require.NoError(t, err)
		fromArgs, err := requires.FromArgs([]string{"crd:a", text})
		require.NoError(t, err)
		if want == "" {
			assert.Empty(t, append(spec.Warnings, fromArgs.Warnings...), text)
			continue
		}
		require.Len(t, spec.Warnings, 1, text)
		assert.ErrorContains(t, spec.Warnings[0], want)
		assert.NotContains(t, spec.Warnings[0].Error(), "hunter2")
		require.Len(t, fromArgs.Warnings, 1, text)
		assert.ErrorContains(t, fromArgs.Warnings[0], "argument 2: ")
	}
}

func TestAQuotedURLHidesItsPassword(t *testing.T) {
	got, err := requires.Parse(`https:"//u:hunter2@web/,crd:b"`)
	require.NoError(t, err)
	assert.Equal(t, "https://u:xxxxx@web/,crd:b", got[0].Redacted())
}
