package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

const (
	// highID is the sandbox's root when the real root starts it: above the ranges of useradd and systemd.
	highID = 2_000_000_000

	// awaitMap tells a child that its ID map comes after it has started.
	awaitMap = "READYGATE_SANDBOX_AWAIT_MAP"

	// Path is where a sandboxed program looks for system programs.
	Path = "/usr/sbin:/usr/bin:/sbin:/bin"

	namespaces = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID |
		syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC
)

// Start starts cmd in a sandbox. The program must call Enter before all else. It and all that it
// starts end when the returned lifeline is closed, as it is when this process dies.
func Start(ctx context.Context, cmd *exec.Cmd) (*Lifeline, error) {
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Dir = "/"
	cmd.Env = append(cmd.Env, "PATH="+Path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Setsid: true}
	if os.Geteuid() == 0 {
		err = startAsHighID(cmd)
	} else {
		err = startAsUser(ctx, cmd, pipe)
	}
	if err != nil {
		return nil, fmt.Errorf("starting a user namespace (the kernel must allow unprivileged ones): %w", err)
	}
	return &Lifeline{pipe}, nil
}

// Nested is for a process that a sandbox starts as a machine of its own. It stays in the sandbox's user namespace,
// and every other namespace is new. It too must call Enter before all else, and its standard input is its lifeline.
func Nested() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Cloneflags: namespaces &^ syscall.CLONE_NEWUSER, Setsid: true}
}

func startAsHighID(cmd *exec.Cmd) error {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: highID, Size: idCount}}
	cmd.SysProcAttr.UidMappings = ids
	cmd.SysProcAttr.GidMappings = ids
	cmd.SysProcAttr.GidMappingsEnableSetgroups = true
	// A map alone would leave the child the host's root. This switches it, and drops its groups, before exec.
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 0, Gid: 0}
	return cmd.Start()
}

func startAsUser(ctx context.Context, cmd *exec.Cmd, pipe io.Writer) error {
	cmd.Env = append(cmd.Env, awaitMap+"=1")
	if err := cmd.Start(); err != nil {
		return err
	}
	err := mapIDs(ctx, "newuidmap", "/etc/subuid", cmd.Process.Pid, os.Getuid())
	if err == nil {
		err = mapIDs(ctx, "newgidmap", "/etc/subgid", cmd.Process.Pid, os.Getgid())
	}
	if err == nil {
		_, err = pipe.Write([]byte{mapped})
	}
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func mapIDs(ctx context.Context, program, file string, pid, ownID int) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	ranges, _ := os.ReadFile(file)
	start, ok := subordinateRange(string(ranges), me.Username, os.Getuid())
	if !ok {
		return fmt.Errorf("%[1]s gives %[2]s no range of %[3]d IDs; add an unused one, such as: "+
			"sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 %[2]s", file, me.Username, idCount)
	}
	out, err := exec.CommandContext(ctx, program, strconv.Itoa(pid),
		"0", strconv.Itoa(ownID), "1", "1", strconv.Itoa(start), strconv.Itoa(idCount-1)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

// Give makes a sandbox's root the owner of path.
func Give(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Lchown(path, highID, highID)
}

// Enter refuses to go on outside a sandbox. Inside one it mounts the sandbox's own /proc, and
// arranges for the process to exit when its lifeline breaks.
func Enter() error {
	if os.Getenv(awaitMap) != "" {
		if _, err := io.ReadFull(os.Stdin, make([]byte, 1)); err != nil {
			return fmt.Errorf("waiting for the ID map: %w", err)
		}
		// Capabilities are granted at exec, and at the first one this process had no ID.
		return errors.Join(os.Unsetenv(awaitMap), syscall.Exec("/proc/self/exe", os.Args, os.Environ()))
	}
	uidMap, uidErr := os.ReadFile("/proc/self/uid_map")
	gidMap, gidErr := os.ReadFile("/proc/self/gid_map")
	self := identity{string(uidMap), string(gidMap), os.Getuid(), os.Getgid(), os.Getpid()}
	if err := errors.Join(uidErr, gidErr, self.confined()); err != nil {
		return fmt.Errorf("refusing to run outside an unprivileged user namespace: %w", err)
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setresgid(0, 0, 0), syscall.Setresuid(0, 0, 0)); err != nil {
		return fmt.Errorf("becoming the namespace's root: %w", err)
	}
	go exitWithLifeline()
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	if err := syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	return nil
}

func exitWithLifeline() {
	if _, err := io.ReadFull(os.Stdin, make([]byte, 1)); err != nil {
		os.Exit(1) // the kernel then ends every other process of the namespace
	}
}

// Listener returns the process that listens at the other end of conn. Unlike a number kept in a
// file, it cannot have come to mean another process.
func Listener(conn *net.UnixConn) (*os.Process, error) {
	file, err := conn.File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	peer, err := syscall.GetsockoptUcred(int(file.Fd()), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return nil, err
	}
	if peer.Pid <= 1 {
		return nil, errors.New("the listener is not visible from this process namespace")
	}
	return os.FindProcess(int(peer.Pid))
}
