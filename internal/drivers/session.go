package drivers

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
)

// maxAnswer bounds what one attempt may make a driver hold.
const maxAnswer = 1 << 20

var errSeeFault = errors.New("the session's fault says why")

// stranger is the user of a login without credentials. Failed logins may lock a real one.
const stranger = "readygate"

// session is one login at one host, which may serve many attempts. It makes the driver's
// connections, and so knows what became of them, however the driver words or hides that.
type session struct {
	*target
	host    *host
	address string
	name    string // for messages
	opened  time.Time
	client  client // nil until the login has worked
	// The connections close when life ends.
	life context.Context
	end  context.CancelFunc

	connected atomic.Bool
	// These are about the latest attempt.
	refused   bool   // a login was refused
	primary   string // the address that the check goes on to
	received  atomic.Int64
	fault     atomic.Pointer[verdict.Item] // the first
	readError atomic.Pointer[error]        // the first
}

func newSession(ctx context.Context, t *target, h *host) *session {
	s := &session{target: t, host: h, address: h.address, name: t.network.Name(h.address), opened: t.network.Now()}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

// attempt logs in if need be. If ctx ends meanwhile, so does the session.
func (s *session) attempt(ctx context.Context) *verdict.Item {
	defer context.AfterFunc(ctx, s.end)()
	s.refused, s.primary = false, ""
	s.received.Store(0)
	s.fault.Store(nil)
	s.readError.Store(nil)
	if s.client == nil {
		opened, b := s.protocol.open(ctx, s)
		if opened == nil {
			return b
		}
		s.client = opened
	}
	return s.client.check(ctx)
}

func (s *session) close() {
	defer s.end()
	if s.client != nil {
		defer time.AfterFunc(closeTimeout, s.end).Stop()
		s.client.close(s.life)
	}
}

// wantsPrimary is also true of a host that another has named as the primary.
func (s *session) wantsPrimary() bool { return s.Server.Primary || s.host.followed }

func (s *session) fail(b *verdict.Item) error {
	s.fault.CompareAndSwap(nil, b)
	return errSeeFault
}

// dial returns a connection that is closed when the session ends. It speaks TLS from the start, unless the protocol negotiates that.
func (s *session) dial(address string, applicationProtocols ...string) (net.Conn, error) {
	ctx := s.life
	conn, b := s.network.Dial(ctx, address)
	if b != nil && s.connected.Load() {
		return nil, errSeeFault // the earlier connection tells more
	} else if b != nil {
		return nil, s.fail(b)
	}
	s.connected.Store(true)
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	stream := conn
	if config := s.tls.configFor(address); config != nil && !s.protocol.prefersTLS {
		config.NextProtos = applicationProtocols
		secure := tls.Client(conn, config)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, s.fail(netcheck.HandshakeBlocker(s.name, cmp.Or(ctx.Err(), err)))
		}
		stream = secure
	}
	return &watchedConn{Conn: stream, session: s, reader: bufio.NewReaderSize(stream, 64)}, nil
}

// DialContext is dial in the shape that drivers take. The context that they pass may end before the connection should.
func (s *session) DialContext(context.Context, string, string) (net.Conn, error) {
	return s.dial(s.address)
}

type watchedConn struct {
	net.Conn
	session *session
	reader  *bufio.Reader
	greeted bool
}

func (c *watchedConn) Read(p []byte) (n int, err error) {
	s := c.session
	if !c.greeted {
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
	if s.received.Load() > maxAnswer {
		return 0, s.fail(s.blocked(reasons.BadResponse, "sends more than 1 MiB", "Check the port. A query should return one small value."))
	}
	if err == nil {
		n, err = c.reader.Read(p)
	}
	c.greeted = c.greeted || n > 0
	s.received.Add(int64(n))
	if err != nil && !errors.Is(err, net.ErrClosed) {
		s.readError.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (s *session) wrongProtocol(first [5]byte) *verdict.Item {
	if first[0] == tlsAlert && first[1] == tlsMajorVersion {
		return s.tlsRequired()
	}
	return s.blocked(reasons.WrongProtocol, "does not speak "+s.protocol.name, "Check the port and the scheme.")
}

// broken explains an error that is not the server's own answer.
func (s *session) broken(ctx context.Context, err error) *verdict.Item {
	if fault := s.fault.Load(); fault != nil {
		return fault
	}
	if isTLSError(err) {
		return netcheck.HandshakeBlocker(s.name, err)
	}
	if readError := s.readError.Load(); readError != nil {
		err = *readError
	}
	return cmp.Or(netcheck.ConnectionBlocker(s.name, cmp.Or(ctx.Err(), err)),
		s.blocked(reasons.BadResponse, "answers in a way that the "+s.protocol.name+" driver does not understand", "Check the port, and the server's version and way of logging in."))
}
