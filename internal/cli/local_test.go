//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/servers"
)

func TestWaitUsesTheCallersVariablesAndPrograms(t *testing.T) {
	const password = `hunter2@:/$" größe`
	t.Parallel()
	s := newShell(t)
	s.env = []string{"PASSWORD=" + password, "PATH=/usr/bin:/bin"}
	cache, marker := servers.New(t, "valkey-server"), filepath.Join(t.TempDir(), "marker")
	p := s.start("wait", "redis://"+cache.Address, "password=$(PASSWORD)", "exec:sh -c 'echo not for $PASSWORD; test -f "+marker+"'")
	p.await("[ConnectionRefused]")
	p.await("exits with code 1: not for $(PASSWORD)")

	cache.Start("valkey-server", "--port", cache.Port, "--bind", "127.0.0.1", "--requirepass", password)
	require.NoError(t, os.WriteFile(marker, nil, 0o600))
	assert.NotContains(t, p.finish().exits(exitOK).out, "hunter2")
}

func TestPrintRunsNoCommand(t *testing.T) {
	t.Parallel()
	marker := filepath.Join(t.TempDir(), "marker")
	s, requirement := newShell(t), `exec:"/usr/bin/touch `+marker+`"`
	assert.Contains(t, s.run("wait", "--print", requirement).exits(exitOK).out, requirement)
	assert.NoFileExists(t, marker)
	s.run("wait", requirement).exits(exitOK)
	assert.FileExists(t, marker)
}
