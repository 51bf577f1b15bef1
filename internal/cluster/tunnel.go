package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
)

const (
	maxErrorBytes = 16 << 10

	// explanationGrace is how long the error stream may lag behind the end of the data.
	explanationGrace = 500 * time.Millisecond
)

// tunnel is one forwarded connection. Streams have no deadlines, so a pipe stands in front of them.
type tunnel struct {
	net.Conn
	session httpstream.Connection
	ended   chan struct{}
	cause   error // the container runtime's explanation, if any; set before ended closes
}

func newTunnel(session httpstream.Connection, port string) (net.Conn, error) {
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	errorStream, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	_ = errorStream.Close() // our direction only
	explanation := make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(errorStream, maxErrorBytes))
		explanation <- string(text)
	}()
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}

	near, far := net.Pipe()
	t := &tunnel{Conn: near, session: session, ended: make(chan struct{})}
	go func() { _, _ = io.Copy(data, far) }()
	go func() {
		_, _ = io.Copy(far, data)
		select {
		case text := <-explanation:
			t.cause = forwardError(text)
		case <-time.After(explanationGrace):
		}
		close(t.ended)
		_ = far.Close()
	}()
	return t, nil
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	return n, t.explain(err)
}

func (t *tunnel) Write(p []byte) (int, error) {
	n, err := t.Conn.Write(p)
	return n, t.explain(err)
}

func (t *tunnel) Close() error {
	// Saying goodbye to a server that has stopped reading would block.
	go func() { _ = t.session.Close() }()
	return t.Conn.Close()
}

func (t *tunnel) explain(err error) error {
	select {
	case <-t.ended:
		if err != nil && t.cause != nil {
			return t.cause
		}
	default:
	}
	return err
}

func forwardError(text string) error {
	switch {
	case text == "":
		return nil
	case strings.Contains(strings.ToLower(text), "connection refused"):
		return fmt.Errorf("port-forward: %w", syscall.ECONNREFUSED)
	}
	return errors.New("port-forward failed: " + text)
}
