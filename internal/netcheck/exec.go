package netcheck

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"ready.io/readygate/internal/command"
	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

// commandTimeout allows for an interpreter and a framework to load.
const commandTimeout = time.Minute

// exec reports what the command printed apart from the blocker, which is copied to places that more people can read.
func (p attempt) exec(ctx context.Context, r requires.Requirement) *verdict.Item {
	result := command.Run(ctx, r.Exec.Command, p.variables)
	if result.State != nil && result.State.Success() {
		return nil
	}
	*p.output = result.LastWords
	const seeLog = "The command's last output is in the log of this wait."
	switch errno, isErrno := errors.AsType[syscall.Errno](result.Err); {
	case ctx.Err() != nil:
		return Blocked(reasons.CommandTimedOut, "did not end in time", "An attempt has "+p.timeout.String()+"; if it needs longer, raise attempt-timeout=. "+seeLog)
	case errors.Is(result.Err, exec.ErrNotFound) || errors.Is(result.Err, fs.ErrNotExist):
		return Blocked(reasons.CommandNotFound, "the program, or its interpreter, is not there", "Check the program's name or path, and the PATH variable. No shell is involved, so a shell's built-in commands do not exist.")
	case result.State == nil && isErrno:
		return Blocked(reasons.CommandNotStarted, "the program cannot be started: "+errno.Error(), "It must be executable by this user, and a script must start with #!.")
	case result.State == nil:
		return Blocked(reasons.CommandNotStarted, "the program cannot be started", "Give the program's absolute path.")
	case !result.State.Exited():
		return Blocked(reasons.CommandFailed, "was ended by a "+result.State.String(), "If it was killed, the memory limit may be too low. "+seeLog)
	}
	return Blocked(reasons.CommandFailed, "exits with code "+strconv.Itoa(result.State.ExitCode()), seeLog)
}
