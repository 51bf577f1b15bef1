package requires_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

func TestWhatIsNowRefusedKeepsItsMeaningOnAStoredPod(t *testing.T) {
	for text, want := range map[string]string{
		"job:once=true,image=same":      `job:"once=true,image=same"`,
		"job:a=b,min=2":                 `job:"a=b,min=2"`,
		"pod:b=c,selector=a":            `pod:"b=c,selector=a"`,
		"http://w contains=db:up,key=1": `http://w contains="db:up,key=1"`,
		"http://a/,object:pvc":          `http:"//a/,object:pvc"`,
		"crd:a # old # crd:b":           "crd:a",
	} {
		_, err := requires.Parse(text)
		require.Error(t, err, text)
		spec, err := requires.FromStored(map[string]string{"ready.io/requires": text}, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, spell(spec.Requirements))
	}
	for _, edited := range []string{"pod:a=b,min=2", "crd:a # and then crd:b", "redis://a user=b,password=c"} {
		_, err := requires.FromStored(map[string]string{"ready.io/requires": edited}, nil)
		assert.Error(t, err, "no release has admitted %s", edited)
	}
}

func TestACommentThatMayHideARequirementIsWarnedOf(t *testing.T) {
	for text, warnings := range map[string]int{
		"crd:a # then service:b\ncrd:c\n":   1, // ">" keeps the line end of a blank or indented line
		"crd:a # then helm:db\n":            1,
		"crd:a # service:b\n":               1,
		"crd:a # see service:b\n":           1,
		"crd:a # see https://example.com\n": 0,
		"crd:a\n# crd:old\n":                0,
	} {
		spec, err := requires.FromAnnotations(map[string]string{"ready.io/requires": text})
		require.NoError(t, err, text)
		assert.Len(t, spec.Warnings, warnings, text)
	}
}
