package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/images"
	"ready.io/readygate/internal/format/gateargs"
	"ready.io/readygate/test/loopback"
)

func TestItHasTheDriversInUnder35Megabytes(t *testing.T) {
	program, err := images.GoBuild(t.Context(), "./cmd/gate-protocols", images.Options{})
	require.NoError(t, err)
	info, err := os.Stat(program)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(35_000_000))

	// With its time-out used up, the gate makes one attempt.
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, gateargs.VerdictFile), []byte("ready\nok       crd:a\n# waited 2h"), 0o600))
	gate := exec.CommandContext(t.Context(), program, "--timeout=1h", "--check=redis://"+loopback.Closed(t))
	gate.Env = []string{"READYGATE_DIR=" + dir, "READYGATE_TERMINATION_LOG=" + filepath.Join(dir, "absent")}
	log, _ := gate.CombinedOutput()
	assert.Equal(t, gateargs.ExitTimedOut, gate.ProcessState.ExitCode())
	assert.Contains(t, string(log), "[ConnectionRefused]")
}
