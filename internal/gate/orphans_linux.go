package gate

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// endingOrphans ends and reaps what commands leave behind, even in a session of its own. It does so
// whenever none of them runs, since then every child of this process is an orphan.
func endingOrphans(check checkFunc) checkFunc {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // PID 1 is one anyway
	var mu sync.Mutex
	running := 0
	return func(ctx context.Context, r requires.Requirement) (verdict.Item, string) {
		mu.Lock()
		running++
		mu.Unlock()
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			running--
			if running == 0 {
				endChildren()
			}
		}()
		return check(ctx, r)
	}
}

// endChildren goes on until none is left, as the children of each one that ends become ours.
func endChildren() {
	for ended := true; ended; {
		ended = false
		for _, pid := range children() {
			// One that has become another user cannot be killed, and must not be waited for.
			if syscall.Kill(pid, syscall.SIGKILL) == nil {
				_, _ = syscall.Wait4(pid, nil, 0, nil)
				ended = true
			}
		}
	}
}

func children() (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		// PID (NAME) STATE PARENT …, where NAME may hold anything.
		stat, _ := os.ReadFile(file)
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && string(fields[1]) == strconv.Itoa(os.Getpid()) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}
