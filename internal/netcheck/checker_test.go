package netcheck

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

func checkerOf(t *testing.T, text string, env Env) func() (reason string) {
	parsed, err := requires.Parse(text)
	require.NoError(t, err)
	checker := NewChecker(parsed[0], env, nil)
	t.Cleanup(checker.Close)
	return func() string {
		item, _ := checker.Check(t.Context())
		return item.Reason
	}
}

func TestARefusedLoginWaitsUntilThePasswordFileChanges(t *testing.T) {
	var logins atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		logins.Add(1)
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	var now time.Time
	file := filepath.Join(t.TempDir(), "password")
	check := checkerOf(t, server.URL+" user=app password-file="+file, Env{Now: func() time.Time { return now }})
	assert.Equal(t, "FileUnreadable", check())

	require.NoError(t, os.WriteFile(file, []byte("wrong"), 0o600))
	for _, period := range []struct{ seconds, logins int32 }{{60, 4}, {540, 7}} {
		for range period.seconds {
			require.Equal(t, "UnexpectedStatus", check())
			now = now.Add(time.Second)
		}
		assert.Equal(t, period.logins, logins.Load())
	}
	require.NoError(t, os.WriteFile(file, []byte("right\n"), 0o600))
	assert.Empty(t, check())
}

func TestASlowPagePassesOnceTheAttemptsHaveGrown(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(6 * time.Second):
		case <-r.Context().Done():
		}
	}))
	defer server.Close()
	check := checkerOf(t, server.URL, Env{})
	assert.Equal(t, "ResponseTimedOut", check())
	assert.Empty(t, check())
	assert.Equal(t, "ResponseTimedOut", checkerOf(t, server.URL+" attempt-timeout=200ms", Env{})())
	assert.Equal(t, "ConnectionTimedOut", checkerOf(t, "tcp:"+loopback.Mute(t)+" attempt-timeout=1ns", Env{})())
}
