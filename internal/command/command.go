// Package command makes one bounded attempt at a program.
package command

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// keptOutput is far more than maxLine, so that a value which began before the part that is shown is still recognised.
	keptOutput = 16 << 10
	// pipeGrace is how long a child that outlives the program may keep its output open.
	pipeGrace = 100 * time.Millisecond
)

// Result is how an attempt ended.
type Result struct {
	// State is nil if the program did not start, and Err then says why.
	State *os.ProcessState
	Err   error
	// LastWords are the lines of its output that best say why it ended, joined into one. They are safe to show, with
	// references in place of the values of variables.
	LastWords string
}

// Run ends the program when ctx ends, and in any case its process group. The variables in secrets are
// hidden however short their values are.
func Run(ctx context.Context, words, secrets []string) Result {
	running.RLock()
	defer running.RUnlock()
	var output tail
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, pipeGrace
	ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		return Result{Err: err}
	}
	err := cmd.Wait()
	killGroup(cmd)
	return Result{State: cmd.ProcessState, Err: err, LastWords: lastWords(hideValues(string(output), os.Environ(), secrets))}
}

var running sync.RWMutex

// AwaitAll returns once no attempt is under way. A process calls it before it exits, since its programs would outlive it.
func AwaitAll() {
	running.Lock()
	defer running.Unlock()
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(0, len(p)-keptOutput):]...)
	*t = (*t)[:copy(*t, (*t)[max(0, len(*t)-keptOutput):])]
	return len(p), nil
}
