//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
)

// Path is where a sandboxed program looks for system programs.
const Path = ""

var errNotLinux = errors.New("user namespaces need Linux; set CONTEXT to use an existing cluster")

// Start needs Linux.
func Start(context.Context, *exec.Cmd) (*Lifeline, error) { return nil, errNotLinux }

// Give needs Linux.
func Give(string) error { return errNotLinux }

// Enter needs Linux.
func Enter() error { return errNotLinux }

// Listener needs Linux.
func Listener(*net.UnixConn) (*os.Process, error) { return nil, errNotLinux }
