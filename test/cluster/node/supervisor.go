//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const restartDelay = time.Second

// supervisor starts every child and collects every exit. As process 1 it inherits orphans too,
// and waiting for those would steal the exits that os/exec waits for.
type supervisor struct {
	logs, logPrefix string

	mu       sync.Mutex
	children map[int]*child
	daemons  map[string]*daemon
}

type child struct {
	process *os.Process
	exited  chan struct{}
	status  syscall.WaitStatus
}

type daemon struct {
	args    []string
	extra   []string // flags of the present start alone
	current *child   // nil while it is meant to be stopped
}

func newSupervisor(logs, logPrefix string) *supervisor {
	s := &supervisor{logs: logs, logPrefix: logPrefix, children: map[int]*child{}, daemons: map[string]*daemon{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			s.reap()
		}
	}()
	return s
}

func (s *supervisor) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if c, ok := s.children[pid]; ok {
			delete(s.children, pid)
			c.status = status
			close(c.exited)
		}
	}
}

func (s *supervisor) logFile(name string) string {
	return filepath.Join(s.logs, s.logPrefix+name+".log")
}

// spawn needs s.mu, so that the child is known before it can be reaped.
func (s *supervisor) spawn(name string, args []string) (*child, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return s.spawnAs(name, path, args, null, nil)
}

// startNested runs this program once more, in other namespaces. It is not started again when it ends.
func (s *supervisor) startNested(name string, args []string, stdin *os.File, namespaces *syscall.SysProcAttr) (*child, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spawnAs(name, "/proc/self/exe", args, stdin, namespaces)
}

func (s *supervisor) spawnAs(name, path string, args []string, stdin *os.File, namespaces *syscall.SysProcAttr) (*child, error) {
	output, err := os.OpenFile(s.logFile(name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	process, err := os.StartProcess(path, append([]string{name}, args...), &os.ProcAttr{Files: []*os.File{stdin, output, output}, Sys: namespaces})
	if err != nil {
		return nil, err
	}
	c := &child{process: process, exited: make(chan struct{})}
	s.children[process.Pid] = c
	return c, nil
}

// run runs a program to its end.
func (s *supervisor) run(name string, args ...string) error {
	s.mu.Lock()
	c, err := s.spawn(name, args)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	<-c.exited
	if c.status != 0 {
		output, _ := os.ReadFile(s.logFile(name))
		return fmt.Errorf("%s %v failed: %s", name, args, output[max(0, len(output)-1000):])
	}
	return nil
}

// output runs a short program. It holds s.mu, or reap could take the exit status first.
func (s *supervisor) output(ctx context.Context, name string, args ...string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return exec.CommandContext(ctx, name, args...).Output()
}

func (s *supervisor) define(name string, args []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.daemons[name] = &daemon{args: args}
}

// start starts the daemons that are stopped, and keeps them running.
func (s *supervisor) start(names ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		d, ok := s.daemons[name]
		if !ok {
			return fmt.Errorf("no daemon is called %q", name)
		}
		if d.current == nil {
			if err := s.launch(name, d); err != nil {
				return err
			}
		}
	}
	return nil
}

// setExtraFlags takes effect when the daemon is next started.
func (s *supervisor) setExtraFlags(name string, flags []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d, ok := s.daemons[name]; ok {
		d.extra = flags
	}
}

func (s *supervisor) launch(name string, d *daemon) error {
	c, err := s.spawn(name, slices.Concat(d.args, d.extra))
	if err != nil {
		return err
	}
	log.Printf("started %s", name)
	d.current = c
	go func() {
		<-c.exited
		time.Sleep(restartDelay)
		s.mu.Lock()
		defer s.mu.Unlock()
		if d.current != c {
			return
		}
		log.Printf("%s exited with status %d; see %s", name, c.status.ExitStatus(), s.logFile(name))
		if err := s.launch(name, d); err != nil {
			log.Fatal(err)
		}
	}()
	return nil
}

// stop signals a daemon and waits until it has gone.
func (s *supervisor) stop(name string, sig syscall.Signal) error {
	s.mu.Lock()
	d, ok := s.daemons[name]
	var c *child
	if ok {
		c, d.current = d.current, nil
	}
	s.mu.Unlock()
	if !ok {
		return fmt.Errorf("no daemon is called %q", name)
	}
	if c == nil {
		return nil
	}
	_ = c.process.Signal(sig) // fails only if it has gone already
	select {
	case <-c.exited:
	case <-time.After(30 * time.Second):
		_ = c.process.Kill()
		<-c.exited
	}
	log.Printf("stopped %s", name)
	return nil
}
