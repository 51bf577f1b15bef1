package netcheck

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

// Messages here are written out, not taken from the errors: those hold ephemeral
// ports, the time of day and bytes from the server, which differ on each attempt.

func isTimeout(err error) bool {
	var netErr net.Error
	return errors.Is(err, context.Canceled) || errors.As(err, &netErr) && netErr.Timeout()
}

func isRefused(err error) bool {
	const windowsRefused = syscall.Errno(10061)
	return errors.Is(err, syscall.ECONNREFUSED) || runtime.GOOS == "windows" && errors.Is(err, windowsRefused)
}

func isClosed(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// LookUpBlocker explains why a name was not resolved.
func LookUpBlocker(name string, err error) *verdict.Item {
	var dnsErr *net.DNSError
	if errors.As(err, &dnsErr) && dnsErr.IsNotFound {
		return Blocked(reasons.NameNotFound, "DNS has no address for "+name,
			"Check the name. Write a Service in another namespace as NAME.NAMESPACE. A headless Service has no address until a pod is Ready.")
	}
	if isTimeout(err) {
		return Blocked(reasons.DNSTimedOut, "the DNS server did not answer for "+name,
			"Check that cluster DNS runs and that NetworkPolicy allows egress to port 53.")
	}
	return Blocked(reasons.DNSFailed, "the DNS server refused or failed the query for "+name,
		"Check that cluster DNS runs and can reach its upstream servers.")
}

func dialBlocker(address string, err error) *verdict.Item {
	var dnsErr *net.DNSError
	var syscallErr *os.SyscallError
	switch {
	case errors.As(err, &dnsErr):
		host, _, _ := net.SplitHostPort(address)
		return LookUpBlocker(cmp.Or(host, address), err)
	case isRefused(err):
		return Blocked(reasons.ConnectionRefused, address+" refuses connections",
			"Nothing listens on that port yet, or its Service has no ready endpoint.")
	case isTimeout(err):
		return Blocked(reasons.ConnectionTimedOut, address+" does not answer",
			"Packets are being dropped: check the port, NetworkPolicy and firewalls.")
	}
	message := address + " cannot be reached"
	if errors.As(err, &syscallErr) {
		message += ": " + syscallErr.Err.Error()
	}
	return Blocked(reasons.Unreachable, message, "Check the address, and that this network has a route to it.")
}

// HandshakeBlocker explains a failed TLS handshake.
func HandshakeBlocker(address string, err error) *verdict.Item {
	if isTimeout(err) || isClosed(err) {
		return responseBlocker(address, err)
	}
	if fault, ok := DiagnoseTLS(err); ok {
		return Blocked(fault.networkReason, address+" "+fault.Symptom, fault.networkHint)
	}
	return Blocked(reasons.HandshakeFailed, "the TLS handshake with "+address+" failed", "The server must offer TLS 1.2 or later.")
}

func responseBlocker(address string, err error) *verdict.Item {
	return cmp.Or(ConnectionBlocker(address, err), Blocked(reasons.BadResponse, address+" does not answer with valid HTTP/1",
		"Check the port and the scheme. For another protocol, require tcp:HOST:PORT."))
}

// ConnectionBlocker explains why an open connection gave no answer. It returns nil if the connection is not to blame.
func ConnectionBlocker(address string, err error) *verdict.Item {
	_, isTLS := DiagnoseTLS(err)
	switch {
	case isTimeout(err):
		return Blocked(reasons.ResponseTimedOut, address+" accepts connections but does not answer in time",
			"The server is listening but not serving yet, or the port is that of another protocol; see its log. The next attempts wait longer, up to 30 s or attempt-timeout=.")
	case isClosed(err):
		return Blocked(reasons.ConnectionClosed, address+" closes the connection without a whole answer",
			"The server may still be starting, or expect TLS.")
	case isTLS:
		// In TLS 1.3 a refusal of the client arrives only with the first read.
		return HandshakeBlocker(address, err)
	}
	return nil
}
