package serverurl_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/serverurl"
)

func TestURLsAsAppsStoreThem(t *testing.T) {
	for stored, want := range map[string]string{
		"postgres postgresql://u:p%40@db/shop":                          "u p@ db:5432 shop",
		"postgres jdbc:postgresql://a,b:1/shop?user=u&password=p":       "u p a:5432,b:1 shop",
		"postgres db+postgresql+psycopg2://u:p@@[::1]/shop":             "u p@ [::1]:5432 shop",
		"mysql u:p@/:?@tcp(db:1)/shop?parseTime=true":                   "u p@/:? db:1 shop",
		"postgres postgresql:///shop?host=a,b&port=1,2&user=u":          "u  a:1,b:2 shop",
		"postgres postgres://x@db:1/y?port=2&user=u&dbname=shop":        "u  db:2 shop",
		"postgres host=::1 user = u password='a \\' ://' dbname=shop\n": "u a ' :// [::1]:5432 shop",
		"postgres jdbc:aws-wrapper:postgresql://db/shop":                "  db:5432 shop",
		"postgres r2dbc:pool:postgresql://u:p@db/shop":                  "u p db:5432 shop",
		"postgres postgres://db/shop\n":                                 "  db:5432 shop\n",
		"mysql jdbc:mysql:aurora://a,b/shop?user=u":                     "u  a:3306,b:3306 shop",
		"redis redis://p@cache":                                         " p cache:6379 ",
		"redis redis+sentinel://:p@a,b/main/2":                          " p a:26379,b:26379 2",
		"redis cache:1":                                                 "  cache:1 ",
		"redis tcp://10.0.0.1:1":                                        "  10.0.0.1:1 ",
		"redis redis://:p@cache/2":                                      " p cache:6379 2",
		"amqp amqps://mq/%2f":                                           "  mq:5671 /",
		"kafka a:1, b:2":                                                "  a:1,b:2 ",
		"kafka PLAINTEXT://a:1,PLAINTEXT://b:2":                         "  a:1,b:2 ",
	} {
		kind, value, _ := strings.Cut(stored, " ")
		text, err := serverurl.Expand(kind+":$(URL)", func(string) string { return value })
		require.NoError(t, err, stored)
		u, err := serverurl.Parse(text, nil)
		require.NoError(t, err, stored)
		assert.Equal(t, kind, u.Protocol)
		assert.Equal(t, want, strings.Join([]string{u.User, u.Password, strings.Join(u.Hosts, ","), u.Path}, " "), stored)
	}
}

func TestErrorsQuoteNothing(t *testing.T) {
	for _, text := range []string{
		"hunter2", "redis+socket://hunter2", "postgres://u:hunter2", "postgres://u:1/hunter2@db", "postgres://u:hunter2%@db",
		"postgres://host=db password=hunter2", "postgres://" + strings.Repeat("hunter2,", serverurl.MaxHosts) + "a",
	} {
		_, err := serverurl.Parse(text, nil)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAValueStaysInItsPartOfTheURL(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"@", ":", "/", "$", `"`, " ", "é", "%", "%41", "?", "#", "&", "=", "+", ",", "$(V)", "\n", "\xff", "a"}
	for range 2000 {
		value := "x"
		for range random.IntN(8) {
			value += pieces[random.IntN(len(pieces))]
		}
		text, err := serverurl.Expand("postgres://$(V):$(V)@db/$(V)?a=$(V)&b=$$(V)", func(string) string { return value })
		require.NoError(t, err)
		u, err := serverurl.Parse(text, nil)
		require.NoError(t, err, "%q", value)
		require.Equal(t, []string{value, value, "db:5432", value, value, "$(V)"},
			[]string{u.User, u.Password, u.Hosts[0], u.Path, u.Parameters["a"], u.Parameters["b"]})
	}
	_, err := serverurl.Expand("redis://$(V)", func(string) string { return "u:p@elsewhere" })
	assert.ErrorContains(t, err, "redis:$(NAME)")
}
