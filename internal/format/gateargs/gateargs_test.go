package gateargs_test

import (
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/pkg/requires"
)

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand is the kubelet's rule, read from left to right: "$$" is "$", a defined $(VAR) is its value, and all else stays.
func expand(arg string) string {
	return reference.ReplaceAllStringFunc(arg, func(match string) string {
		switch match {
		case "$$":
			return "$"
		case "$(A)":
			return "value"
		}
		return match
	})
}

func TestExpandFollowsTheKubelet(t *testing.T) {
	for given, want := range map[string]string{
		"$(A)": "value", "$$(A)": "$(A)", "$$$(A)": "$value", "$(B)": "$(B)", "$(B$$)": "$(B$$)", "$(A$$": "$(A$", "$A$": "$A$",
	} {
		assert.Equal(t, want, expand(given))
	}
}

// Pods keep their arguments across upgrades, so these spellings must stay readable.
func TestStoredFormat(t *testing.T) {
	stored := []string{"--timeout=1m30s", "--on-timeout=start", "--keep-waiting", "--stable-for=500ms", "--check=http://web/$$(A) status=204"}
	args := gateargs.Args{
		Timeout: 90 * time.Second, StartOnTimeout: true, KeepWaiting: true, StableFor: 500 * time.Millisecond,
		Checks: []requires.Requirement{{Kind: requires.HTTP, Address: "http://web/$(A)", HTTP: requires.HTTPOptions{Status: []string{"204"}}}},
	}
	assert.Equal(t, stored, args.Encode())
	got, err := gateargs.Decode(stored)
	require.NoError(t, err)
	assert.Equal(t, args, got)
	assert.Empty(t, gateargs.Args{}.Encode())
}

func TestTextSurvivesTheKubelet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"$", "$$", "$(A)", "$(B)", "$(", ")", "A", `"`, "'", "#", ",", ",crd:a", `\`}
	text := func() (s string) {
		for range random.IntN(8) {
			s += fragments[random.IntN(len(fragments))]
		}
		return s
	}
	for range 5000 {
		want := gateargs.Args{
			Timeout: time.Duration(random.Int64()), StableFor: time.Duration(random.IntN(5000)),
			Checks: []requires.Requirement{{Kind: requires.HTTP, Address: "http://web/" + text() + "x", HTTP: requires.HTTPOptions{Contains: text()}}},
		}
		var argv []string
		for _, arg := range want.Encode() {
			argv = append(argv, expand(arg))
		}
		received, err := gateargs.Parse(argv)
		require.NoError(t, err, "%q", argv)
		require.Equal(t, want, received)
		decoded, err := gateargs.Decode(want.Encode())
		require.NoError(t, err)
		require.Equal(t, want, decoded)
	}
}

func TestParseRefuses(t *testing.T) {
	for arg, want := range map[string]string{
		"--new=http://u:hunter2@w":      "argument --new: not known to this version",
		"--timeout=soon":                "not a duration",
		"--check=crd:a":                 "want one network check",
		"--check=dns:a dns:b":           "want one network check",
		"--check=http://u:hunter2@w:0/": "port",
	} {
		_, err := gateargs.Parse([]string{arg})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestDecodeKeepsWhatItKnows(t *testing.T) {
	args, err := gateargs.Decode([]string{"--new", "--check=http://a/,crd:b", "--check=tcp:db:5432 new=true", "--timeout=5s"})
	require.ErrorContains(t, err, "argument --new")
	assert.Equal(t, 5*time.Second, args.Timeout)
	assert.Equal(t, []requires.Requirement{{Kind: requires.HTTP, Address: "http://a/,crd:b"}}, args.Checks)
}

func TestSpecFollowsTheGate(t *testing.T) {
	annotations := map[string]string{"ready.io/requires": "http://a/x,y http://b/,dns:c", "ready.io/timeout": "5s"}
	for _, stored := range [][]string{
		{"--check=http://a/x,y", "--check=http://b/,dns:c"},
		{"--check=http://a/x,y", "--check=http://b/", "--check=dns:c"},
	} {
		args, err := gateargs.Decode(stored)
		require.NoError(t, err)
		spec, err := args.Spec(annotations)
		require.NoError(t, err)
		assert.Equal(t, args.Checks, spec.Requirements)
		assert.Equal(t, 5*time.Second, spec.Timeout)
	}
}
