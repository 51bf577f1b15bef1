package sandbox_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/sandbox"
)

const idleChild = "idle-child"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == idleChild {
		fmt.Println(sandbox.Enter())
		time.Sleep(time.Minute)
		return
	}
	os.Exit(m.Run())
}

func TestChildIsUnprivilegedOnTheHostAndEndsWithItsLifeline(t *testing.T) {
	require.NoError(t, tools.System(t.Context(), "uidmap"))
	cmd := exec.CommandContext(t.Context(), readableCopyOfSelf(t), idleChild)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	lifeline, err := sandbox.Start(t.Context(), cmd)
	require.NoError(t, err)
	entered, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "<nil>\n", entered)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	require.NoError(t, err)
	field := func(name string) []string {
		values := strings.Fields(string(regexp.MustCompile(`(?m)^` + name + `:(.*)$`).FindSubmatch(status)[1]))
		t.Log(name, values)
		return values
	}
	for _, name := range []string{"Uid", "Gid"} {
		ids := field(name)
		assert.Len(t, ids, 4)
		assert.NotContains(t, ids, "0", name)
	}
	assert.Empty(t, field("Groups"))
	for _, kind := range []string{"user", "mnt", "pid", "net", "uts", "ipc"} {
		ours, err := os.Readlink("/proc/self/ns/" + kind)
		require.NoError(t, err)
		theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", cmd.Process.Pid, kind))
		require.NoError(t, err)
		assert.NotEqual(t, ours, theirs)
	}

	require.NoError(t, lifeline.Close())
	assert.EqualError(t, cmd.Wait(), "exit status 1")
}

func readableCopyOfSelf(t *testing.T) string {
	parent, err := tools.Dir("scratch")
	require.NoError(t, err)
	dir, err := os.MkdirTemp(parent, "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	path := filepath.Join(dir, "child")
	require.NoError(t, os.WriteFile(path, self, 0o700))
	require.NoError(t, tools.ShareTree(dir))
	return path
}
