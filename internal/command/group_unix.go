//go:build unix

package command

import (
	"os/exec"
	"syscall"
)

// ownGroup starts a session, which also keeps the program from prompting on the terminal.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func killGroup(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it fails if the group is empty, as it should be
}
