package gate

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

// podVariables are there in any pod, or in many, and have values that arguments hold by chance.
var podVariables = []string{
	"HOME=/", "KUBERNETES_PORT_443_TCP_PROTO=tcp", "KUBERNETES_SERVICE_PORT=443", "PGUSER=postgres", "DB_HOST=shop-db", "ROLE=primary",
	"CA=/etc/db/ca.crt", "PARAMETERS=sslmode=verify-full", "PAIR=app:letmein", "COMMAND=check --all", "WORD=timeout",
}

func spelled(list []requires.Requirement) (all []string) {
	for _, r := range list {
		all = append(all, r.String())
	}
	return all
}

func TestFlagsStandAnywhereAndAreSpelledAsPeopleTypeThem(t *testing.T) {
	for _, argv := range [][]string{
		{"--timeout=2m", "--stable-for=5s", "http://web", "status=204", "dns:db"},
		{"http://web", "--timeout", "120", "status=204", "dns:db", "--stable-for", "5S"},
		{"http://web status=204, dns:db", "--timeout 2m", " -stable-for = 5s\n"},
		{"--stable-for=5s", "--timeout=2m", "--", "- http://web status=204\n- dns:db\n"},
	} {
		args, err := parsePlainArgs(argv)
		require.NoError(t, err, argv)
		assert.Equal(t, []string{"http://web status=204", "dns:db"}, spelled(args.spec.Requirements), argv)
		assert.Equal(t, []time.Duration{2 * time.Minute, 5 * time.Second}, []time.Duration{args.timeout, args.stableFor}, argv)
	}
}

func TestWhatIsWrittenOutKeepsItsMeaningWhateverTheVariables(t *testing.T) {
	for _, argv := range [][]string{
		{"tcp:postgres:443"},
		{"postgres://postgres@shop-db/", "role=primary", "ca=/etc/db/ca.crt"},
		{"postgresql://app:letmein@shop-db/postgres?sslmode=verify-full"},
		{"postgres://app:p%40ss@db"},
		{"https://api/?password=app:letmein"},
		{"exec:check --all"},
	} {
		want, err := requires.ParseArgs(argv)
		require.NoError(t, err)
		got, err := newEnvironment(append(podVariables, "ENCODED=p%40ss")).parse(argv)
		require.NoError(t, err)
		assert.Equal(t, want, got.spec.Requirements)
	}
}

func TestWhatTheKubeletExpandedMeansTheSameAsTheReference(t *testing.T) {
	for written, value := range map[string]string{
		"postgres:$(V)":                        "postgres://app:secret@db/shop?sslmode=require",
		"postgresql:$(V)":                      "jdbc:postgresql://db/shop\n",
		"mysql:$(V)":                           "app:secret@tcp(db:3306)/shop",
		"dns:db, http:$(V)/healthz":            "https://api",
		"tcp:$(V)":                             "tcp://10.0.0.1:5432",
		"postgres://app:$(V)@db/shop":          `123/a@b,c "d`,
		"redis://$(V)@cache":                   "a/b+c=",
		"postgres://db/shop?password=$(V)&a=b": "x&y z",
		"postgres://db password=$(V)":          `"a" b`,
	} {
		want, err := requires.ParseArgs([]string{written})
		require.NoError(t, err)
		got, err := newEnvironment(append(podVariables, "V="+value)).parse([]string{strings.ReplaceAll(written, "$(V)", value)})
		require.NoError(t, err, written)
		assert.Equal(t, want, got.spec.Requirements)
	}
}

func TestAnErrorNamesTheFixThoughAValueIsHidden(t *testing.T) {
	env := newEnvironment(append(podVariables, "URL=jdbc:postgresql://db/shop?password=hunter2", "PORT=fifty-four"))
	for arg, want := range map[string]string{
		"tcp:shop-db":                                "xxxxx stands for the value of $(DB_HOST)",
		"postgresql://db rol=replica":                `did you mean "role="?`,
		"http://db attempt-timeot=1":                 `has no option "attempt-timeot"`,
		"--timeout=fifty-four":                       `"xxxxx" is not a duration`,
		"jdbc:postgresql://db/shop?password=hunter2": `"xxxxx" is not KIND:TARGET`,
	} {
		_, err := env.parse([]string{"http://shop-db", "method=GET", "dns:db", arg, "dns:primary"})
		require.Error(t, err, arg)
		assert.Contains(t, err.Error(), want)
	}
}

func TestARequirementIsShownWithReferencesInPlaceOfValues(t *testing.T) {
	env := newEnvironment(append(podVariables, "TOKEN=hunter2"))
	for arg, want := range map[string]string{
		"postgres://db/shop":              "postgres://db/shop",
		"https://api/bothunter2/me":       "https://api/bot$(TOKEN)/me",
		"postgres://shop-db role=primary": "postgres://$(DB_HOST) ...",
	} {
		args, err := env.parse([]string{arg})
		require.NoError(t, err)
		assert.Equal(t, want, env.shown(args.spec.Requirements[0]))
	}
}

func TestNoPieceOfAnExpandedValueIsShown(t *testing.T) {
	const marker = "QZJ"
	pieces := []string{" ", ",", ";", ":", "://", "@", "/", "?", "#", "&", "=", `"`, "'", "$", "%", "\n", "\x01", "\xff", "-", "1", "é", strings.Repeat("a", 90)}
	random := rand.New(rand.NewPCG(1, 2))
	for _, written := range []string{
		"$(V)", "postgres:$(V)", "postgress:$(V)", "postgres://app:$(V)@db", "postgres://app:$(V)@", "postgres://db?password=$(V)", "redis://$(V)@cache",
		"password=$(V)", "pasword=$(V)", "query=select '$(V)'", "role=$(V)", "tcp:$(V):80", "https://api/bot$(V)/me", "https://api/?token=$(V)",
		"https://api header=\"Authorization: Bearer $(V)\"", "https://api body=$(V)", "exec:check --token $(V)", "--timeout=$(V)", "--$(V)",
	} {
		for range 200 {
			value := marker
			for range 1 + random.IntN(3) {
				value += pieces[random.IntN(len(pieces))] + marker
			}
			env := newEnvironment(append(podVariables, "V="+value))
			args, err := env.parse([]string{"postgres://db", strings.ReplaceAll(written, "$(V)", value)})
			var shown string
			if err != nil {
				shown = err.Error()
			}
			for _, r := range args.spec.Requirements {
				shown += env.shown(r)
			}
			require.NotContains(t, strings.ToUpper(shown), marker, "%s with %q", written, value)
		}
	}
}
