package drivers

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
)

// maxAnswer bounds what one connection may make a driver hold.
const maxAnswer = 1 << 20

var errSeeFault = errors.New("the session's fault says why")

// session is one attempt at one host. It makes the driver's connections, and so knows
// what became of them, however the driver words or hides that.
type session struct {
	*target
	address string
	name    string // for messages

	connected atomic.Bool
	fault     atomic.Pointer[verdict.Item] // the first
	readError atomic.Pointer[error]        // the first
}

func (t *target) session(address string) *session {
	return &session{target: t, address: address, name: t.network.Name(address)}
}

func (s *session) fail(b *verdict.Item) error {
	s.fault.CompareAndSwap(nil, b)
	return errSeeFault
}

// dial returns a connection that is closed when ctx ends. It speaks TLS from the start, unless the protocol negotiates that.
func (s *session) dial(ctx context.Context, applicationProtocols ...string) (net.Conn, error) {
	conn, b := s.network.Dial(ctx, s.address)
	if b != nil && s.connected.Load() {
		return nil, errSeeFault // the earlier connection tells more
	} else if b != nil {
		return nil, s.fail(b)
	}
	s.connected.Store(true)
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	stream := conn
	if config := s.tls.configFor(s.address); config != nil && !s.protocol.prefersTLS {
		config.NextProtos = applicationProtocols
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, s.fail(netcheck.HandshakeBlocker(s.name, cmp.Or(ctx.Err(), err)))
		}
		stream = secure
	}
	return &watchedConn{Conn: stream, session: s, reader: bufio.NewReaderSize(stream, 64)}, nil
}

// dialer is dial in the shape that drivers take. The context that they pass may end before the connection should.
func (s *session) dialer(ctx context.Context) dialFunc {
	return func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (dial dialFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return dial(ctx, network, address)
}

type watchedConn struct {
	net.Conn
	session  *session
	reader   *bufio.Reader
	received int
}

func (c *watchedConn) Read(p []byte) (n int, err error) {
	s := c.session
	if c.received == 0 {
		_, err = c.reader.Peek(1)
		if err == nil {
			var first [5]byte
			buffered, _ := c.reader.Peek(c.reader.Buffered())
			// TCP may split a greeting anywhere, and a part of one proves nothing.
			if copy(first[:], buffered) == len(first) && !s.protocol.recognises(first) {
				return 0, s.fail(s.wrongProtocol(first))
			}
		}
	}
	if c.received > maxAnswer {
		return 0, s.fail(s.blocked("BadResponse", "sends more than 1 MiB", "Check the port. A query should return one small value."))
	}
	if err == nil {
		n, err = c.reader.Read(p)
	}
	c.received += n
	if err != nil && !errors.Is(err, net.ErrClosed) {
		s.readError.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (s *session) wrongProtocol(first [5]byte) *verdict.Item {
	const tlsAlert, tlsMajorVersion = 21, 3
	if first[0] == tlsAlert && first[1] == tlsMajorVersion {
		return s.tlsRequired()
	}
	return s.blocked("WrongProtocol", "does not speak "+s.protocol.name, "Check the port and the scheme.")
}

// broken explains an error that is not the server's own answer.
func (s *session) broken(ctx context.Context, err error) *verdict.Item {
	if fault := s.fault.Load(); fault != nil {
		return fault
	}
	if _, isTLS := netcheck.DiagnoseTLS(err); isTLS {
		return netcheck.HandshakeBlocker(s.name, err)
	}
	if readError := s.readError.Load(); readError != nil {
		err = *readError
	}
	return cmp.Or(netcheck.ConnectionBlocker(s.name, cmp.Or(ctx.Err(), err)),
		s.blocked("BadResponse", "answers in a way that the "+s.protocol.name+" driver does not understand", "Check the port, and the server's version and way of logging in."))
}
