//go:build linux

package drivers_test

import (
	"maps"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ready.io/readygate/test/servers"
)

type variables = map[string]string

// spelling is a URL as an app has it in a variable, with the app's other variables.
type spelling struct {
	url       string
	variables variables
	// works is what the client must find, so that a row cannot agree for the wrong reason.
	works bool
}

// realClient does an app's work with a URL.
type realClient func(url string, variables variables) (output string, err error)

// agree runs the client beside the check. In a URL, PASSWORD is the right one, and HOST and PORT are the server's.
func agree(t *testing.T, kind, options string, s *servers.Server, client realClient, spellings ...spelling) {
	t.Helper()
	fill := strings.NewReplacer("PASSWORD", strings.TrimPrefix(url.UserPassword("", password).String(), ":"), "HOST", "127.0.0.1", "PORT", s.Port)
	for _, row := range spellings {
		all := variables{"APP_URL": fill.Replace(row.url)}
		maps.Copy(all, row.variables)
		output, err := client(all["APP_URL"], row.variables)
		item := attemptWith(t.Context(), t, kind+":$(APP_URL) "+options, all)
		assert.Equal(t, row.works, err == nil, "the client, with %q and %v: %s", row.url, row.variables, output)
		assert.Equal(t, err == nil, item.Reason == ready, "with %q and %v the check says %q, and the client: %s", row.url, row.variables, item.Message, output)
	}
}

func works(url string, pairs ...string) spelling { return spelling{url, pairsOf(pairs), true} }
func fails(url string, pairs ...string) spelling { return spelling{url, pairsOf(pairs), false} }

func pairsOf(pairs []string) variables {
	all := variables{}
	for i := 0; i < len(pairs); i += 2 {
		all[pairs[i]] = pairs[i+1]
	}
	return all
}

// rounds checks again and again, and each time expects this reason.
func rounds(t *testing.T, count int, check func() string, reason string) {
	t.Helper()
	for round := range count {
		if !assert.Equal(t, reason, check(), "round %d", round) {
			return
		}
	}
}
