package requires_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

var fragments = []string{
	" ", ",", ";", ":", "=", `"`, "'", "“", "”", "#", "-", "/", "\\", "[", "]", "(", "!", "*", "@", ".", "\u00a0", "\t", "é", "$(A)",
	"a", "B", "0", "null", "min=", "in=", "key=", "can=", "cel=", "contains=", "crd:", "pod:", "http://", ",crd:a", ";http://b", "?", " insecure=false", "name=", " subject=user",
	"$$(", "$(", ",redis://c", " password=", " header=a:", "exec:", "%", "&", " selector=", "deploy:*", "object:a/*", "helm:", "ns:", "manifest:", " once=true", ",image=same",
}

func randomText(random *rand.Rand, most int) string {
	var b strings.Builder
	for range random.IntN(most + 1) {
		b.WriteString(fragments[random.IntN(len(fragments))])
	}
	return b.String()
}

// checkInvariants holds for any input: a safe error, or requirements whose spelling parses back.
func checkInvariants(t *testing.T, text string) (accepted bool) {
	got, err := requires.Parse(text)
	fromArgs, argsErr := requires.ParseArgs(strings.Split(text, "\t"))
	for _, err := range []error{err, argsErr} {
		if err != nil {
			require.ErrorAs(t, err, new(*requires.Error))
			require.Less(t, len(err.Error()), 700)
			require.False(t, strings.ContainsFunc(err.Error(), func(r rune) bool { return !unicode.IsGraphic(r) }), "%q", err)
		}
	}
	for _, r := range fromArgs {
		again, err := requires.ParseArgs([]string{r.String()})
		require.NoError(t, err, "%q became %q", text, r)
		require.Equal(t, []req{r}, again, "%q", text)
	}
	whole, wholeErr := requires.ParseWholeURLs(text)
	if err != nil {
		// Ending a URL sooner must refuse nothing that was valid, short of the limit on requirements.
		_, err = requires.FromStored(map[string]string{"ready.io/requires": text}, nil)
		require.True(t, err == nil || wholeErr != nil || strings.Contains(err.Error(), "too many"), "%q: %v", text, err)
		return false
	}
	stored, err := requires.FromStored(map[string]string{"ready.io/requires": text}, got)
	require.NoError(t, err, "%q", text)
	require.Equal(t, got, stored.Requirements, "the controller must read %q as it was admitted", text)
	for _, list := range [][]req{got, whole} {
		if len(list) > 0 {
			again, err := requires.ParseWholeURLs(spell(list))
			require.NoError(t, err, "%q", text)
			require.Equal(t, list, again, "the gate must read %q as it was meant", spell(list))
		}
	}
	again, err := requires.Parse(spell(got))
	require.NoError(t, err, "%q became %q", text, spell(got))
	require.Equal(t, got, again, "%q", text)
	return true
}

func TestWhatParsesParsesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seeds := slices.Sorted(maps.Keys(canonical))
	accepted := 0
	for range 12000 {
		text := seeds[random.IntN(len(seeds))] + []string{", ", ",", ";"}[random.IntN(3)] + seeds[random.IntN(len(seeds))]
		at := random.IntN(len(text))
		if checkInvariants(t, text[:at]+randomText(random, 3)+text[min(len(text), at+random.IntN(4)):]) {
			accepted++
		}
	}
	require.Greater(t, accepted, 1200, "too few inputs were valid to prove anything")
}

func TestAnyTextCanBeAValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := randomText(random, 6) + "x" + randomText(random, 6)
		want := []req{
			{Kind: requires.Object, Resource: "a", Name: "b", Test: requires.Test{CEL: text}},
			{Kind: requires.RBAC, Name: strings.ReplaceAll(text, "$", ""), RBAC: requires.RBACOptions{Subject: "user", ResourceName: text,
				Can: []requires.Permission{{Verbs: []string{"get"}, Resource: "a"}}}},
			{Kind: requires.HTTP, Address: "http://web", HTTP: requires.HTTPOptions{Contains: text}, TLS: requires.TLSOptions{Insecure: true}},
			{Kind: requires.Exec, Exec: requires.ExecOptions{Command: []string{"check", text}}},
		}
		got, err := requires.Parse(strings.ReplaceAll(spell(want), "\n", ","))
		require.NoError(t, err, "%q", text)
		require.Equal(t, want, got)
	}
}

func FuzzParse(f *testing.F) {
	for text := range canonical {
		f.Add(text)
	}
	f.Add(`["crd:\u0061", null, 'pod:a=b']`)
	f.Add("http://a/?b,https://c;pod:d=e,f=g min=2")
	f.Add("- crd:a # b\r\n- svc : c,")
	f.Fuzz(func(t *testing.T, text string) { checkInvariants(t, text) })
}
