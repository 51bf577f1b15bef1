package cluster

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnacknowledged covers a connection with a request under way, on which no keep-alive probe is sent.
func limitUnacknowledged(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		// A sandbox's kernel may lack the option, and the connection works without it.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadPeer.Milliseconds()))
	})
}
