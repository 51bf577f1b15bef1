package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Dir returns a folder of this user's that all may read, creating it if need be. It is under
// $READYGATE_CACHE or /var/tmp because the built-in cluster's IDs cannot enter a private home.
func Dir(name string) (string, error) {
	base, err := filepath.Abs(cmp.Or(os.Getenv("READYGATE_CACHE"), fmt.Sprintf("/var/tmp/readygate-%d", os.Getuid())))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, name)
	for _, path := range []string{base, dir} {
		if err := ownDir(path); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// ownDir refuses a folder that someone else could have filled: programs are run from it.
func ownDir(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() || info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("%s is not a folder that only you can write; remove it, or set READYGATE_CACHE to another", path)
	}
	return os.Chmod(path, 0o755)
}

// Lock waits for an exclusive lock on the file. Closing it, or dying, gives the lock up.
func Lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return file, nil
}

// Command is a command that no context ends.
func Command(name string, args ...string) *exec.Cmd {
	return exec.Command(name, args...) //nolint:noctx // a fetch serves all callers, so no one of them may cancel it
}
