//go:build linux

// Package servers runs real databases and brokers on loopback until a test ends.
package servers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
)

const (
	// Patience is how long a server may take to change its state, on a busy machine.
	Patience = 3 * time.Minute
	// nobody runs the servers when root runs the tests, as most of them refuse to be root.
	nobody = 65534
)

// Server is a folder, a port, and the programs that use them.
type Server struct {
	// Address is 127.0.0.1:Port.
	Address, Port string
	Dir           string
	// Env is the whole environment of its programs.
	Env []string
	// Wrapper, if set, is put before the words of each command.
	Wrapper []string
	// StopSignal, if set, asks a program to end before it is killed, so that it can remove its shared memory.
	StopSignal syscall.Signal

	t   testing.TB
	bin string
}

// New fetches the package of a program that hack/tools pins. If the test fails, all that its programs printed is logged.
func New(t testing.TB, program string) *Server {
	path, err := tools.Path(program)
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "readygate-"+program+"-")
	require.NoError(t, err)
	s := &Server{t: t, bin: filepath.Dir(path), Dir: dir, Port: Port(t)}
	s.Address = "127.0.0.1:" + s.Port
	s.Env = []string{"HOME=" + dir, "LANG=C.UTF-8", "PATH=" + s.bin + ":/usr/bin:/bin", "LD_LIBRARY_PATH=" + tools.LibraryPath(path)}
	t.Cleanup(func() {
		if log, _ := os.ReadFile(s.Path("output")); t.Failed() {
			t.Logf("%s printed:\n%s", program, log[max(0, len(log)-6000):])
		}
		require.NoError(t, os.RemoveAll(dir))
	})
	s.own(dir)
	return s
}

// Path is that of a file in the server's folder.
func (s *Server) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write makes a file that only the server's user may read, and returns its path.
func (s *Server) Write(name, content string) string {
	require.NoError(s.t, os.WriteFile(s.Path(name), []byte(content), 0o600))
	s.own(s.Path(name))
	return s.Path(name)
}

func (s *Server) own(path string) {
	if os.Geteuid() == 0 {
		require.NoError(s.t, os.Chown(path, nobody, nobody))
	}
}

// Run runs one of the package's programs to its end.
func (s *Server) Run(program string, args ...string) {
	s.t.Helper()
	require.NoError(s.t, s.start(program, args).Wait(), program)
}

// Try runs one of the package's programs with more variables, as a client is run, and returns what it printed.
func (s *Server) Try(variables map[string]string, program string, args ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.Dir, slices.Clone(s.Env)
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it cannot prompt on the terminal
	printed, err := cmd.CombinedOutput()
	return string(printed), err
}

// Output is all that the programs of Run and Start have printed.
func (s *Server) Output() string {
	output, err := os.ReadFile(s.Path("output"))
	require.NoError(s.t, err)
	return string(output)
}

// Start leaves one running, and returns a function that kills it before the test's end.
func (s *Server) Start(program string, args ...string) (kill func()) {
	cmd := s.start(program, args)
	kill = func() {
		if cmd.ProcessState != nil {
			return
		}
		killGroup := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		if s.StopSignal == 0 {
			killGroup()
		} else {
			_ = cmd.Process.Signal(s.StopSignal)
			defer time.AfterFunc(Patience, killGroup).Stop()
		}
		_ = cmd.Wait()
	}
	s.t.Cleanup(kill)
	return kill
}

func (s *Server) start(program string, args []string) *exec.Cmd {
	output, err := os.OpenFile(s.Path("output"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	require.NoError(s.t, err)
	defer output.Close()
	words := slices.Concat(s.Wrapper, []string{filepath.Join(s.bin, program)}, args)
	cmd := exec.CommandContext(context.WithoutCancel(s.t.Context()), words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.Env, output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	require.NoError(s.t, cmd.Start())
	return cmd
}
