package gate

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/fsnotify/fsnotify"

	"ready.io/readygate/internal/format/verdict"
)

// maxVerdict is Kubernetes' limit for all of an object's annotations.
const maxVerdict = 256 << 10

// readVerdict returns Waiting for a file that is empty, as it is until the annotation is set, or unreadable.
func readVerdict(path string) (v verdict.Verdict, present bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return verdict.Parse(""), false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxVerdict))
	if err != nil {
		return verdict.Parse(""), false, err
	}
	text := string(data)
	return verdict.Parse(text), strings.TrimSpace(text) != "", nil
}

// watch signals each change in dir, for the rest of the process's life. It watches the folder because the
// kubelet never writes to the file: it renames a new ..data link over the old one.
func watch(dir string) (<-chan fsnotify.Event, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	if err := watcher.Add(dir); err != nil {
		return nil, errors.Join(err, watcher.Close())
	}
	return watcher.Events, nil
}
