package celexpr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompile(t *testing.T) {
	for expression, problem := range map[string]string{
		"status.phase == 'Bound'":                                                         "",
		"status.image.matches('@sha256:[0-9a-f]{64}$')":                                   "",
		"data.a.matches('" + strings.Repeat("a{1000}", 2200) + "')":                       "repeats written out",
		"matches(data.a, '(a{30}b){33}') || data.a.matches('c{99}')":                      "repeats written out",
		"data.a.matches(data.b)":                                                          "in quotes",
		"data.a.matches('a' + '{1000}')":                                                  "in quotes",
		"self.status.ready":                                                               "",
		"status.conditions.exists(c, c.type == 'Ready' && spec.ports.all(p, p.port > 0))": "",
		"self.?status.?phase.orValue('') != ''":                                           "",
		"'Ready' in status.conditions.map(c, c.type) && status.phase in ['a', spec.b]":    "",
		"status.conditions.filter(c, c.status == 'True').size() > 1":                      "",
		"[0]" + strings.Repeat(".map(a, {a: a})", 14) + ".size() > 0":                     "only constants and fields",
		"[spec.a + spec.a].all(b, 1 in b)":                                                "only constants and fields",
		"self.?a.optMap(a, a + a).hasValue()":                                             "only constants and fields",
		strings.Repeat("[] == [] && ", 1000) + "true":                                     "limit",
		"status.phase = 'Bound'":                                                          "character 14",
		"phase == 'Bound'":                                                                "undeclared reference to 'phase'",
		"size(spec.items)":                                                                "of type int",
		"metadata.name.matches('(')":                                                      "does not compile",
		"spec.a.all(x, spec.a.all(y, spec.a.all(z, x + y > z)))":                          "limit",
		strings.Repeat("(", 5000) + "true" + strings.Repeat(")", 5000):                    "does not compile",
	} {
		_, err := Compile(expression)
		if problem == "" {
			assert.NoError(t, err, expression)
		} else {
			assert.ErrorContains(t, err, problem, expression)
		}
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	for i := range 2 * cacheEntries {
		first, err := Cached(fmt.Sprint("spec.size == ", i))
		require.NoError(t, err)
		again, _ := Cached(fmt.Sprint("spec.size == ", i))
		assert.Same(t, first, again)
	}
	assert.Equal(t, cacheEntries, recent.Len())

	tooLong := "true" + strings.Repeat(" ", maxLength)
	_, err := Cached(tooLong)
	assert.ErrorContains(t, err, "16 KiB")
	_, kept := recent.Get(tooLong)
	assert.False(t, kept)
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"self.?a.orValue(1) > 0", "spec.a.map(x, x.b).exists(y, y in {'k': 1})", "'\n", "x.map()"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Compile(text); err != nil {
			assert.NotContains(t, err.Error(), "\n")
		}
	})
}
