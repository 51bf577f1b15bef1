package sanitize_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/sanitize"
)

func TestLine(t *testing.T) {
	for given, want := range map[string]string{
		`naïve "日本" \d 😀 �`:                        `naïve "日本" \d 😀 �`,
		"a\r\nb\t\x1b[2J\x00\x7f":                  `a\r\nb\t\x1b[2J\x00\x7f`,
		"\u202e\u2028\u0085\u200b\xff":             `\u202e\u2028\u0085\u200b\xff`,
		"http://u:p@a/x and https://v:p@w@b":       "http://u:xxxxx@a/x and https://v:xxxxx@b",
		"https://token@a":                          "https://xxxxx@a",
		"http://u:p/w#x@a/":                        "http://u:xxxxx@a/",
		"http://a:80/u@b http://[::1]/u@b me@home": "http://a:80/u@b http://[::1]/u@b me@home",
	} {
		assert.Equal(t, want, sanitize.Line(given))
	}
}

func TestClip(t *testing.T) {
	assert.Equal(t, "abcde", sanitize.Clip("abcde", 5))
	assert.Equal(t, "ab...", sanitize.Clip("abcdef", 5))
	assert.Equal(t, "a...", sanitize.Clip("a日本", 6))
	assert.Empty(t, sanitize.Clip("a", -1))
}

func TestAnyTextBecomesSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"a", "1", " ", "\n", "\x1b", "\xe6", "日", "\u202e", `\`, "://", ":", "@", "/", "["}
	for range 20000 {
		var text string
		for range random.IntN(12) {
			text += fragments[random.IntN(len(fragments))]
		}
		line := sanitize.Line(text)
		require.False(t, strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) }), "%q", text)
		require.Equal(t, line, sanitize.Line(line), "%q", text)
		require.NotContains(t, sanitize.Line(text+" http://u:hunter2@web "+text), "hunter2")

		limit := random.IntN(20)
		clipped := sanitize.Clip(line, limit)
		require.LessOrEqual(t, len(clipped), limit)
		require.True(t, utf8.ValidString(clipped), "%q", text)
	}
}
