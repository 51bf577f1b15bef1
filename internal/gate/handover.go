package gate

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"ready.io/readygate/internal/format/gateargs"
)

// A pod with exec: waits in two containers. The gate leaves the second a copy of this program, since
// the app's image has none, and a note of how much of the time-out is gone.

const (
	noteFile = "waited"
	// gaveUp is the note of a gate that timed out and lets the pod start anyway.
	gaveUp = "gave up"
)

// handOver writes the program under another name first, so that a part of it is never run.
func handOver(dir, note string) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	self, err := os.Open(path)
	if err != nil {
		return err
	}
	defer self.Close()
	partial := filepath.Join(dir, "partial")
	copied, err := os.Create(partial)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	// The app may run as any user.
	if err := errors.Join(err, copied.Chmod(0o755), copied.Close()); err != nil {
		return err
	}
	notePath := filepath.Join(dir, noteFile)
	return errors.Join(os.Rename(partial, filepath.Join(dir, gateargs.ProgramFile)), os.WriteFile(notePath, []byte(note), 0o644), os.Chmod(notePath, 0o644))
}

// takeOver reads the gate's note. Without one, the whole time-out is left.
func takeOver(dir string) (waited time.Duration, over bool) {
	note, _ := os.ReadFile(filepath.Join(dir, noteFile))
	waited, _ = time.ParseDuration(string(note))
	return waited, string(note) == gaveUp
}
