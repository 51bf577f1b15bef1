package gate

import (
	"os"
	"syscall"
)

// watch signals each change in dir, for the rest of the process's life. It watches
// the folder because the kubelet never writes to the file: it renames a new ..data
// link over the old one.
func watch(dir string) (<-chan struct{}, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := syscall.InotifyAddWatch(fd, dir, syscall.IN_MOVED_TO|syscall.IN_CREATE|syscall.IN_CLOSE_WRITE); err != nil {
		_ = events.Close() // the first error is the one to tell
		return nil, os.NewSyscallError("inotify_add_watch", err)
	}
	changed := make(chan struct{}, 1)
	go func() {
		buffer := make([]byte, 4096)
		for {
			if _, err := events.Read(buffer); err != nil {
				return // the poll carries on
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed, nil
}
