package sandbox

import (
	"errors"
	"io"
)

// What the parent may write to the child's standard input.
const (
	mapped   = 'm'
	detached = 'd'
)

// Lifeline ties a sandbox's life to the process that started it.
type Lifeline struct{ pipe io.WriteCloser }

// Close ends the sandbox.
func (l *Lifeline) Close() error { return l.pipe.Close() }

// Detach lets the sandbox outlive this process.
func (l *Lifeline) Detach() error {
	_, err := l.pipe.Write([]byte{detached})
	return errors.Join(err, l.pipe.Close())
}
