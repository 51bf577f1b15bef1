package gate

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The tests of the whole program would pass on the poll alone.
func TestWatchSeesTheKubeletsRename(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("..old", filepath.Join(dir, "..data")))
	require.NoError(t, os.Symlink("..new", filepath.Join(dir, "..data_tmp")))
	changed, err := watch(dir)
	require.NoError(t, err)
	require.Empty(t, changed)

	require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	select {
	case <-changed:
	case <-time.After(time.Minute):
		t.Fatal("no wake-up")
	}
}
