//go:build linux

package drivers_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
	"ready.io/readygate/test/loopback"
)

// An impostor takes a client with TLS or without, and reports whether it was given a login.
type impostor func(conn net.Conn, config *tls.Config) (gotLogin bool)

func postgresImpostor(conn net.Conn, config *tls.Config) bool {
	backend := pgproto3.NewBackend(conn, conn)
	first, _ := backend.ReceiveStartupMessage()
	if _, wantsTLS := first.(*pgproto3.SSLRequest); wantsTLS {
		_, _ = io.WriteString(conn, "S")
		return postgresImpostor(tls.Server(conn, config), config)
	}
	backend.Send(&pgproto3.AuthenticationCleartextPassword{})
	_ = backend.Flush()
	answer, _ := backend.Receive()
	given, isPassword := answer.(*pgproto3.PasswordMessage)
	return isPassword && given.Password == password
}

func mysqlImpostor(conn net.Conn, config *tls.Config) bool {
	const greeting = "\x0a8.0.0\x00\x01\x00\x00\x00saltsalt\x00\xff\xff\xff\x02\x00\x08\x00\x15\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00saltsaltsalt\x00mysql_native_password\x00"
	const tlsRequestSize = 32
	send := func(sequence byte, packet string) {
		_, _ = conn.Write(append([]byte{byte(len(packet)), 0, 0, sequence}, packet...))
	}
	receive := func() (sequence byte, packet []byte) {
		var header [4]byte
		_, _ = io.ReadFull(conn, header[:])
		packet = make([]byte, int(header[0])|int(header[1])<<8)
		_, _ = io.ReadFull(conn, packet)
		return header[3], packet
	}
	send(0, greeting)
	sequence, login := receive()
	if len(login) == tlsRequestSize {
		conn = tls.Server(conn, config)
		sequence, login = receive()
	}
	send(sequence+1, "\xff\x15\x04#28000Access denied")
	return bytes.Contains(login, []byte("app\x00\x14")) // the user, and the 20 bytes of a hashed password
}

// streamImpostor is for protocols that start with TLS. Any byte outside the handshake counts, since the login would follow.
func streamImpostor(conn net.Conn, config *tls.Config) bool {
	const tlsHandshake = 22
	reader := bufio.NewReader(conn)
	first, err := reader.Peek(1)
	if err == nil && first[0] == tlsHandshake {
		_, err = tls.Server(peekedConn{conn, reader}, config).Read(make([]byte, 1))
	}
	return err == nil
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

var weakeningParameters = strings.Fields(`sslmode=disable sslmode=allow sslmode=prefer sslmode=require sslmode=verify-ca sslmode=no-verify
	sslMode=DISABLED ssl-mode=PREFERRED ssl_mode=REQUIRED sslMode=trust ssl=false ssl=0 ssl=true tls=false tls=true tls=skip-verify tls=preferred
	useSSL=false useSSL=true requireSSL=false verifyServerCertificate=false trustServerCertificate=true allowFallbackToPlaintext=true
	allowCleartextPasswords=true tlsInsecure=true tlsAllowInvalidCertificates=true tlsAllowInvalidHostnames=true skip_verify=true
	ssl_cert_reqs=none ssl_cert_reqs=CERT_NONE ssl_check_hostname=false verify=verify_none sslsni=0 sslrootcert= gssencmode=prefer
	sslfactory=org.postgresql.ssl.NonValidatingFactory`)

func TestNoURLOrVariableWeakensTLS(t *testing.T) {
	t.Parallel()
	trusted, untrusted := newIdentity(t, inTempDir(t)), newIdentity(t, inTempDir(t))
	eachKind(t, func(t *testing.T, kind requires.Kind) {
		serve := map[requires.Kind]impostor{requires.Postgres: postgresImpostor, requires.MySQL: mysqlImpostor}[kind]
		if serve == nil {
			serve = streamImpostor
		}
		loginArrives := func(certificate tls.Certificate, host, query, options, sslmode string) bool {
			logins := make(chan bool, 64)
			// The end of a subtest waits for the server's handlers.
			t.Run("", func(t *testing.T) {
				_, port, _ := net.SplitHostPort(loopback.TCP(t, func(conn net.Conn) {
					if serve(conn, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2"}}) {
						logins <- true
					}
				}))
				url := stored(t, string(kind), "app", host+":"+port+"/?"+query)
				attemptWith(t.Context(), t, string(kind)+":"+url+" "+options, map[string]string{"PGSSLMODE": sslmode})
			})
			return len(logins) > 0
		}
		require.True(t, loginArrives(untrusted.certificate, "localhost", "", "insecure=true", ""), "the impostor sees a login")
		require.True(t, loginArrives(untrusted.certificate, "localhost", "tls=false", "", ""), "also without TLS")
		require.True(t, loginArrives(trusted.certificate, "localhost", "tls=false", "ca="+trusted.ca, ""), "the true server gets it")

		random := rand.New(rand.NewPCG(1, 2))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		for _, parameter := range weakeningParameters {
			mixed := pick(weakeningParameters...) + "&" + parameter + "&" + pick(weakeningParameters...)
			sslmode := pick("", "disable", "prefer", "require", "verify-ca")
			assert.False(t, loginArrives(untrusted.certificate, "localhost", parameter, "tls=true", sslmode), "tls=true with %s", parameter)
			withCA := mixed + pick("", "&sslrootcert="+untrusted.ca, "&tlsCAFile="+untrusted.ca)
			assert.False(t, loginArrives(untrusted.certificate, "localhost", withCA, "ca="+trusted.ca, sslmode), "ca= with %s", withCA)
			query := pick(parameter, mixed)
			assert.False(t, loginArrives(trusted.certificate, "127.0.0.1", query, "ca="+trusted.ca, sslmode), "another name with %s", query)
		}
	})
}
